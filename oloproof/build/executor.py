"""The trio executor: a fixed set of tasks for the system pool, and another for the judge pool."""

import signal
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, NamedTuple

import trio

from oloproof.build.commits import Commits
from oloproof.build.events import Listener
from oloproof.build.lane import Lane, OpenRow, Rows
from oloproof.build.meter import Meter
from oloproof.build.site import Call, Site
from oloproof.build.stops import Stop
from oloproof.core.posix import STOP_SIGNALS, ProcessGroups
from oloproof.core.records import Outcome
from oloproof.core.runs import SYSTEM
from oloproof.errors import first_of
from oloproof.evaluators.base import CONCEALED, Check, Pooled
from oloproof.plan.targets import Target
from oloproof.providers.retry import Pacer, Retrier
from oloproof.systems.base import System
from oloproof.worker.runtime import Runtime

_COMMIT_SECONDS = 0.1
_GRACE_SECONDS = 2  # For the calls in flight at Ctrl-C, which have been paid for.
_QUEUED_JUDGMENTS = 4096


class _Service(NamedTuple):
    """A system or a judge that has been started."""

    call: Call
    retrier: Retrier
    paid: bool


_Judgment = tuple[OpenRow, Target]


class Executor:
    def __init__(
        self, lanes: Sequence[Lane], commits: Commits, meter: Meter, listener: Listener, site: Site
    ) -> None:
        self._site = site
        self._lanes = lanes
        self._suite = lanes[0].plan.suite
        self._database = lanes[0].plan.evidence.database
        self._first_traces = lanes[0].plan.traces[SYSTEM]  # A baseline is built alone.
        self._commits = commits
        self._meter = meter
        self._listener = listener
        self._reporting = False
        self._rows = Rows(lanes)
        self._in_flight: dict[str, trio.Event] = {}
        self._checks = {e.criterion: e for e in self._suite.evaluators if isinstance(e, Check)}
        self._pooled = {e.criterion: e for e in self._suite.evaluators if isinstance(e, Pooled)}
        self._systems: dict[Lane, _Service] = {}
        self._judges: dict[str, _Service] = {}
        self._calls = trio.CancelScope()
        self.stop: Stop | None = None

    def run(self, ready: Callable[[], None]) -> None:
        """`ready` is called once all that is needed has started, before the first call."""
        groups = ProcessGroups()
        try:
            with self._database.holding_reads():
                trio.run(self._main, groups, ready)
        except BaseExceptionGroup as group:
            raise first_of(group) from None
        finally:
            groups.close()
            self._rows.close_all()

    async def _main(self, groups: ProcessGroups, ready: Callable[[], None]) -> None:
        with trio.open_signal_receiver(*STOP_SIGNALS) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._heed, signals)
                # The pipes must stay open until the workers have gone, whatever is cancelled.
                async with trio.open_nursery() as pipes, AsyncExitStack() as stack:
                    await stack.enter_async_context(self._site.open(self, pipes))
                    with self._calls:
                        await self._connect(stack, pipes, groups)
                        ready()
                        self._reporting = self._listener.wants_cases()
                        nursery.start_soon(self._commit_often)
                        nursery.start_soon(self._checkpoint_often)
                        await self._work()
                    await stack.aclose()
                    pipes.cancel_scope.cancel()
                nursery.cancel_scope.cancel()

    async def _connect(
        self, stack: AsyncExitStack, nursery: trio.Nursery, groups: ProcessGroups
    ) -> None:
        async def start(
            what: System | Pooled, lane: Lane, step: str, pacer: Pacer, paid: bool
        ) -> _Service:
            record, spent = lane.plan.traces[step].record, partial(self._user_spent, lane)
            runtime = Runtime(
                nursery, groups, record, self._listener.printed, Retrier(pacer), spent
            )
            connecting = self._site.connect(what, lane.plan, step, runtime)
            return _Service(await stack.enter_async_context(connecting), runtime.retrier, paid)

        pacer = Pacer(self._suite.judge_concurrency)
        for name, judge in self._pooled.items():
            if any(lane.survey.at_most(name) for lane in self._lanes):
                self._judges[name] = await start(
                    judge, self._lanes[0], name, pacer, judge.model_judged
                )
        pacer = Pacer(self._suite.system_concurrency)
        for lane in self._lanes:
            if lane.survey.stale[SYSTEM]:
                self._systems[lane] = await start(lane.plan.suite.system, lane, SYSTEM, pacer, True)

    async def _work(self) -> None:
        rows, callers = iter(self._rows), self._site.callers
        send, receive = trio.open_memory_channel[_Judgment](_QUEUED_JUDGMENTS)
        async with trio.open_nursery() as judges:
            for _ in range(callers(self._suite.judge_concurrency) if self._judges else 0):
                judges.start_soon(self._judge_worker, receive)
            async with send, trio.open_nursery() as systems:
                for _ in range(callers(self._suite.system_concurrency)):
                    systems.start_soon(self._system_worker, rows, send)

    async def _system_worker(
        self, rows: Iterator[OpenRow], queue: trio.MemorySendChannel[_Judgment]
    ) -> None:
        for number, opened in enumerate(rows):
            row, target, lane = opened.row, opened.row.execution, opened.block.lane
            if target.result is None:
                if not await self._build(lane, target, self._systems[lane], target.case):
                    return
                lane.plan.look_up(lane.plan.key_judges(row))
            elif self.halting():
                return
            elif number % 64 == 0:
                await trio.lowlevel.checkpoint()
            ledger = lane.ledger
            if self._reporting:
                cell = ledger.cell(target.result)
                self._listener.executed(target.case.id, target.replicate, cell, not target.built)
            for judgment in row.judgments:
                if judgment is None or judgment.result or not (judgment.wanted and judgment.origin):
                    continue
                if check := self._checks.get(judgment.step.name):
                    answer = ledger.answer(target, check)
                    ledger.store(judgment, check.judge(answer) if answer else CONCEALED)
                else:
                    opened.unfinished += 1
                    await queue.send((opened, judgment))
            self._finish(opened)

    async def _judge_worker(self, queue: trio.MemoryReceiveChannel[_Judgment]) -> None:
        async for opened, target in queue:
            lane, name = opened.block.lane, target.step.name
            answer = lane.ledger.answer(opened.row.execution, self._pooled[name])
            if answer is None:
                lane.ledger.store(target, CONCEALED)
            if answer is None or await self._build(lane, target, self._judges[name], answer):
                self._finish(opened)

    async def _build(self, lane: Lane, target: Target, service: _Service, argument: Any) -> bool:
        """False if no more calls may be made. Targets with one key share one call."""
        assert target.origin is not None
        key, shared = target.origin.key, target.step.identity in self._commits.shared
        if shared:
            while key in self._in_flight:
                await self._in_flight[key].wait()
            lane.plan.look_up([target])
            if target.result is not None:
                return True
        call, retrier, paid = service
        if not self._may_call(paid):
            return False
        if retrier.halted:
            await trio.lowlevel.cancel_shielded_checkpoint()
            lane.ledger.store(target, Outcome(failure=retrier.halted))
            return True
        if shared:
            self._in_flight[key] = trio.Event()
        self._meter.begin(paid)
        outcome = await call(argument)
        if outcome is not None:
            self._meter.end(outcome.usage, begun=paid, answered=outcome.failure is None)
            lane.ledger.store(target, outcome)
        if shared:
            self._in_flight.pop(key).set()
        return outcome is not None

    def _user_spent(self, lane: Lane, outcome: Outcome) -> None:
        self._meter.end(outcome.usage, begun=False, answered=False)
        lane.ledger.count_user(outcome)

    def _finish(self, opened: OpenRow) -> None:
        opened.unfinished -= 1
        if opened.unfinished:
            return
        block = opened.block
        if self._reporting:
            block.lane.ledger.report(opened.row)
        block.unfinished -= 1
        if not block.unfinished:
            self._rows.close(block)

    def halt(self, stop: Stop) -> None:
        """Stop the build. An earlier stop reason is kept, unless it was the budget."""
        if self.stop is None or self.stop.over_budget:
            self.stop = stop
        self._calls.deadline = min(self._calls.deadline, trio.current_time() + _GRACE_SECONDS)

    def grace(self) -> float:
        return self._calls.deadline - trio.current_time()

    def halting(self) -> bool:
        if self.stop is None and self._listener.gone:
            self.stop = Stop.closed_pipe()
        if self.stop is None and self._commits.touched:
            touched = self._commits.touched
            self.stop = Stop.drifted([f"{name} changed" for name in touched], touched)
        if self.stop is None and self._first_traces.has_borrowed:
            self.stop = Stop.borrowed()
        return self.stop is not None and not self.stop.over_budget

    def _may_call(self, paid: bool) -> bool:
        if self.halting():
            return False
        if paid and (refusal := self._meter.refusal()):
            self.stop = Stop.budget(refusal)
            return False
        return True

    async def _commit_often(self) -> None:
        while True:
            await trio.sleep(_COMMIT_SECONDS)
            self._commits.commit()

    async def _checkpoint_often(self) -> None:
        """Waiting on the disk is done on another thread, where no call waits with it."""
        while True:
            await trio.sleep(_COMMIT_SECONDS)
            await trio.to_thread.run_sync(self._database.checkpoint)

    async def _heed(self, signals: AsyncIterator[int]) -> None:
        async for number in signals:
            again = self.stop is not None and self.stop.cancelled
            self.stop = Stop.interrupted(signal.Signals(number).name)
            self._calls.deadline = trio.current_time() + (0 if again else _GRACE_SECONDS)
