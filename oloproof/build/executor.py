"""The trio executor: a fixed set of tasks for the system pool, and another for the judge pool."""

import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import trio

from oloproof.build.events import Listener
from oloproof.build.ledger import Ledger
from oloproof.build.meter import Meter
from oloproof.build.stops import Stop
from oloproof.config.dataset.index import Block
from oloproof.core.posix import STOP_SIGNALS, ProcessGroups
from oloproof.core.records import Outcome
from oloproof.core.runs import SYSTEM
from oloproof.evaluators.base import Check, Judge, Pooled
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey
from oloproof.plan.targets import Row, Target
from oloproof.providers.retry import Pacer, Retrier
from oloproof.systems.base import Call
from oloproof.worker.runtime import Runtime

_COMMIT_SECONDS = 0.1
_GRACE_SECONDS = 2  # For the calls in flight at Ctrl-C, which have been paid for.
_QUEUED_JUDGMENTS = 4096


@dataclass(slots=True, eq=False)
class _OpenBlock:
    block: Block
    rows: list[Row]
    unfinished: int


@dataclass(slots=True)
class _OpenRow:
    row: Row
    block: _OpenBlock
    unfinished: int = 1


class _Judgment(NamedTuple):
    row: _OpenRow
    evaluator: Pooled
    target: Target


class Executor:
    def __init__(
        self, plan: Plan, survey: Survey, ledger: Ledger, meter: Meter, listener: Listener
    ) -> None:
        self._plan = plan
        self._survey = survey
        self._ledger = ledger
        self._meter = meter
        self._listener = listener
        self._reporting = False
        self._open: list[_OpenBlock] = []
        self._in_flight: dict[str, trio.Event] = {}
        self._call: Call
        evaluators = plan.suite.evaluators
        self._checks = {e.criterion: e for e in evaluators if isinstance(e, Check)}
        self._pooled = {e.criterion: e for e in evaluators if isinstance(e, Pooled)}
        self._judges: dict[str, Judge] = {}
        self._retriers: dict[str, Retrier] = {}
        self._calls = trio.CancelScope()
        self.stop: Stop | None = None

    def run(self, ready: Callable[[], None]) -> None:
        """`ready` is called once all that is needed has started, before the first call."""
        groups = ProcessGroups()
        try:
            with self._plan.evidence.database.holding_reads():
                trio.run(self._main, groups, ready)
        except BaseExceptionGroup as group:
            raise _first(group) from None
        finally:
            groups.close()
            for block in self._open:
                self._ledger.close(block.block, block.rows)

    async def _main(self, groups: ProcessGroups, ready: Callable[[], None]) -> None:
        with trio.open_signal_receiver(*STOP_SIGNALS) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._heed, signals)
                # The pipes must stay open until the workers have gone, whatever is cancelled.
                async with trio.open_nursery() as pipes, AsyncExitStack() as stack:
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
        suite = self._plan.suite

        def runtime(step: str, pacer: Pacer) -> Runtime:
            self._retriers[step] = Retrier(pacer)
            record, printed = self._plan.traces[step].record, self._listener.printed
            return Runtime(nursery, groups, record, printed, self._retriers[step], self._user_spent)

        pacer = Pacer(suite.judge_concurrency)
        for name, evaluator in self._pooled.items():
            if self._survey.at_most(name):
                self._judges[name] = await stack.enter_async_context(
                    evaluator.connect(runtime(name, pacer))
                )
        if self._survey.stale[SYSTEM]:
            connection = suite.system.connect(runtime(SYSTEM, Pacer(suite.system_concurrency)))
            self._call = await stack.enter_async_context(connection)

    async def _work(self) -> None:
        suite, rows = self._plan.suite, self._rows()
        send, receive = trio.open_memory_channel[_Judgment](_QUEUED_JUDGMENTS)
        async with trio.open_nursery() as judges:
            for _ in range(suite.judge_concurrency if self._judges else 0):
                judges.start_soon(self._judge_worker, receive)
            async with send, trio.open_nursery() as systems:
                for _ in range(suite.system_concurrency):
                    systems.start_soon(self._system_worker, rows, send)

    def _rows(self) -> Iterator[_OpenRow]:
        for block in self._plan.unsettled:
            rows = self._plan.expand(block)
            if wanted := [row for row in rows if row.execution.wanted]:
                self._open.append(opened := _OpenBlock(block, rows, len(wanted)))
                yield from (_OpenRow(row, opened) for row in wanted)

    async def _system_worker(
        self, rows: Iterator[_OpenRow], queue: trio.MemorySendChannel[_Judgment]
    ) -> None:
        for number, opened in enumerate(rows):
            row, target = opened.row, opened.row.execution
            if self._halting() if target.result else not self._may_call(paid=True):
                return
            if target.result is None:
                await self._build(target, partial(self._call, target.case), paid=True)
                self._plan.look_up(self._plan.key_judges(row))
            elif number % 64 == 0:
                await trio.lowlevel.checkpoint()
            if self._reporting:
                cell = self._ledger.cell(target.result)
                self._listener.executed(target.case.id, target.replicate, cell, not target.built)
            for judgment in row.judgments:
                if judgment is None or judgment.result or not (judgment.wanted and judgment.origin):
                    continue
                if check := self._checks.get(name := judgment.step.name):
                    self._ledger.store(judgment, check.judge(self._ledger.answer(target, check)))
                else:
                    opened.unfinished += 1
                    await queue.send(_Judgment(opened, self._pooled[name], judgment))
            self._finish(opened)

    async def _judge_worker(self, queue: trio.MemoryReceiveChannel[_Judgment]) -> None:
        async for opened, evaluator, target in queue:
            assert target.origin is not None
            key = target.origin.key
            # Two cases or replicates with the very same answer share one verdict.
            while key in self._in_flight:
                await self._in_flight[key].wait()
            self._plan.look_up([target])
            if target.result is None:
                if not self._may_call(paid=evaluator.model_judged):
                    continue
                self._in_flight[key] = trio.Event()
                answer = self._ledger.answer(opened.row.execution, evaluator)
                call = partial(self._judges[evaluator.criterion], answer)
                await self._build(target, call, paid=evaluator.model_judged)
                self._in_flight.pop(key).set()
            self._finish(opened)

    async def _build(
        self, target: Target, call: Callable[[], Awaitable[Outcome]], paid: bool
    ) -> None:
        if halted := self._retriers[target.step.name].halted:
            await trio.lowlevel.cancel_shielded_checkpoint()
            self._ledger.store(target, Outcome(failure=halted))
            return
        if paid:
            self._meter.begin()
        outcome = await call()
        self._meter.end(outcome.usage, begun=paid, answered=outcome.failure is None)
        self._ledger.store(target, outcome)

    def _user_spent(self, outcome: Outcome) -> None:
        self._meter.end(outcome.usage, begun=False, answered=False)
        self._ledger.count_user(outcome)

    def _finish(self, opened: _OpenRow) -> None:
        opened.unfinished -= 1
        if opened.unfinished:
            return
        if self._reporting:
            self._ledger.report(opened.row)
        block = opened.block
        block.unfinished -= 1
        if not block.unfinished:
            self._open.remove(block)
            self._ledger.close(block.block, block.rows)

    def _halting(self) -> bool:
        if self.stop is None and self._listener.gone:
            self.stop = Stop.closed_pipe()
        if self.stop is None and self._ledger.touched:
            self.stop = Stop.drifted([f"{name} changed" for name in self._ledger.touched])
        return self.stop is not None and not self.stop.over_budget

    def _may_call(self, paid: bool) -> bool:
        if self._halting():
            return False
        if paid and (refusal := self._meter.refusal()):
            self.stop = Stop.budget(refusal)
            return False
        return True

    async def _commit_often(self) -> None:
        while True:
            await trio.sleep(_COMMIT_SECONDS)
            self._ledger.commit()

    async def _checkpoint_often(self) -> None:
        """Waiting on the disk is done on another thread, where no call waits with it."""
        while True:
            await trio.sleep(_COMMIT_SECONDS)
            await trio.to_thread.run_sync(self._plan.evidence.database.checkpoint)

    async def _heed(self, signals: AsyncIterator[int]) -> None:
        async for number in signals:
            again = self.stop is not None and self.stop.cancelled
            self.stop = Stop.interrupted(signal.Signals(number).name)
            self._calls.deadline = trio.current_time() + (0 if again else _GRACE_SECONDS)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
