"""Takes rows through the graph: one loop of workers for each pool, and inline steps in place."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import trio

from oloproof.build.backend import Call
from oloproof.build.calls.step import StepCalls
from oloproof.build.commits import Commits
from oloproof.build.control import Control
from oloproof.build.lane import OpenRow, Rows
from oloproof.core.records import Failure, Outcome
from oloproof.graph.actions import CONCEALED, Action
from oloproof.graph.steps import Pool
from oloproof.plan.rows import give_key
from oloproof.plan.targets import Target
from oloproof.providers.retry import Retrier

_MOST_UNFINISHED = 4096  # No row is opened while this many targets wait for a pool.
_ROWS_BETWEEN_CHECKPOINTS = 64
_RESERVED_SECONDS = 0.01
_NOT_REPLAYABLE = Outcome(
    failure=Failure(
        "it has no stored result, and --replay-only pays for nothing",
        hint="Run once without --replay-only. A `command` replays only under `replay: all`.",
        transient=True,
    )
)
_Job = tuple[OpenRow, Target]


class Service(NamedTuple):
    """An action that has been started."""

    call: Call
    retrier: Retrier
    calls: StepCalls


class _Queue:
    def __init__(self) -> None:
        self.jobs: deque[_Job] = deque()
        self.idle = trio.lowlevel.ParkingLot()


class Scheduler:
    """Runs each target once those that it needs are done."""

    def __init__(
        self, rows: Rows, services: Mapping[Action, Service], control: Control, commits: Commits
    ) -> None:
        self._rows = rows
        self._services = services
        self._control = control
        self._shared = commits.shared
        self._queues: dict[Pool | None, _Queue] = {}
        self._waiting: dict[str, list[_Job]] = {}  # By the key of a call that is in flight.
        self._unfinished = 0
        self._opened = 0
        self._feed: Iterator[OpenRow] | None = None

    async def run(
        self,
        feed: Iterator[OpenRow],
        pools: list[Pool],
        callers: Callable[[int], int],
        keeps_close: bool = False,
    ) -> None:
        """Build every row from `feed`.

        The workers of the first pool open rows, whenever they have nothing else to do.

        If it `keeps_close`, the answers never run far ahead of their verdicts.
        """
        in_flight = sum(callers(pool.size) for pool in pools)
        self._most_unfinished = 2 * in_flight + 1 if keeps_close else _MOST_UNFINISHED
        self._feed = feed
        self._queues = {pool: _Queue() for pool in pools} or {None: _Queue()}
        self._feeder = next(iter(self._queues.values()))
        async with trio.open_nursery() as workers:
            for pool, queue in self._queues.items():
                for _ in range(callers(pool.size) if pool else 1):
                    workers.start_soon(self._work, queue)

    async def _work(self, queue: _Queue) -> None:
        feeds = queue is self._feeder
        while True:
            if queue.jobs:
                if not await self._build(*queue.jobs.popleft()) and feeds:
                    self._feed = None
                self._unfinished -= 1
                if self._unfinished == self._most_unfinished - 1:
                    self._feeder.idle.unpark_all()
            elif feeds and self._feed is not None and self._unfinished < self._most_unfinished:
                self._open_row(self._feed)
                if not (queue.jobs or self._opened % _ROWS_BETWEEN_CHECKPOINTS):
                    await trio.lowlevel.checkpoint()
            elif self._feed is not None or self._unfinished:
                await queue.idle.park()
            else:
                for each in self._queues.values():
                    each.idle.unpark_all()
                return

    def _open_row(self, feed: Iterator[OpenRow]) -> None:
        if self._control.halting() or (opened := next(feed, None)) is None:
            self._feed = None
            return
        self._opened += 1
        row, reporter = opened.row, opened.block.lane.reporter
        for target in row if reporter.is_active else ():
            if target and target.wanted and target.result:
                reporter.target_done(target)
        for target in [t for t in row if t and t.key and t.result is None and t.wanted]:
            self._start(opened, target)
        self._rows.finish(opened)

    def _start(self, opened: OpenRow, target: Target) -> None:
        """Queue a target that has a key and no result, or run it now if it is inline."""
        pool = target.step.spec.pool
        if pool is not None and target.shortcut is None:
            opened.unfinished += 1
            self._unfinished += 1
            self._enqueue(opened, target)
            return
        recorder, outcome = opened.block.lane.recorder, target.shortcut
        if outcome is None:
            argument = recorder.argument(target, opened.row)
            outcome = CONCEALED if argument is None else target.step.action.run_inline(argument)
        recorder.store(target, outcome)
        self._release(opened, target)

    def _enqueue(self, opened: OpenRow, target: Target) -> None:
        queue = self._queues[target.step.spec.pool]
        queue.jobs.append((opened, target))
        if queue.idle:
            queue.idle.unpark()

    def _release(self, opened: OpenRow, target: Target) -> None:
        """Start the targets that were waiting for this one."""
        row, lane = opened.row, opened.block.lane
        if lane.reporter.is_active:
            lane.reporter.target_done(target)
        if not (steps := target.step.dependants):
            return
        ready = []
        for step in steps:
            each = row[step.column]
            is_waiting = each is not None and each.wanted and not (each.key or each.implied)
            if each and is_waiting and (give_key(each, row) or each.implied):
                ready.append(each)
        lane.plan.look_up(ready)
        for each in ready:
            if each.result or each.implied:
                self._release(opened, each)
            else:
                self._start(opened, each)

    async def _build(self, opened: OpenRow, target: Target) -> bool:
        """Build one queued target. Gives False if no more calls may be made.

        Targets that have the same key share one call.
        """
        assert target.key is not None
        lane, key, shared = opened.block.lane, target.key.key, target.step.identity in self._shared
        if lane.guard is not None and lane.is_held:
            return True
        if shared:
            if key in self._waiting:
                self._waiting[key].append((opened, target))
                self._unfinished += 1
                return True
            lane.plan.look_up([target])
        if target.result is None:
            if shared:
                self._waiting[key] = []
            outcome = await self._call(opened, target)
            if outcome is not None:
                lane.recorder.store(target, outcome)
            for job in self._waiting.pop(key) if shared else ():
                self._enqueue(*job)
            if outcome is None:
                return lane.is_held
        self._release(opened, target)
        self._rows.finish(opened)
        return True

    async def _call(self, opened: OpenRow, target: Target) -> Outcome | None:
        action, meter, lane = target.step.action, self._control.meter, opened.block.lane
        if (argument := lane.recorder.argument(target, opened.row)) is None:
            return CONCEALED
        if action.paid and lane.plan.selection.replay_only and not action.is_observed:
            await trio.lowlevel.checkpoint()
            return _NOT_REPLAYABLE
        call, retrier, calls = self._services[action]
        while action.paid and meter.is_fully_reserved() and not calls.has_seen_calls:
            await trio.sleep(_RESERVED_SECONDS)
        if not self._control.may_call(action.paid, calls.has_seen_calls):
            return None
        if retrier.halted:
            await trio.lowlevel.cancel_shielded_checkpoint()
            return Outcome(failure=retrier.halted)
        if is_reserved := action.paid and not calls.has_seen_calls:
            meter.reserve()
        return await calls.call(call, argument, target, lane, is_reserved)
