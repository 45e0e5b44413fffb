"""Runs the stale targets of a build's lanes in one event loop."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

import trio

from oloproof.build.backend import Backend
from oloproof.build.calls.book import Book
from oloproof.build.calls.step import StepCalls
from oloproof.build.commits import Commits
from oloproof.build.control import Control
from oloproof.build.early import EarlyFeed
from oloproof.build.interrupts import Interrupts
from oloproof.build.lane import Lane, Rows
from oloproof.build.meter import Meter
from oloproof.build.scheduler import Scheduler, Service
from oloproof.build.stops import Stop
from oloproof.core.posix import ProcessGroups
from oloproof.errors import ConfigError
from oloproof.graph.actions import Action
from oloproof.graph.steps import Pool
from oloproof.plan.targets import PlannedStep
from oloproof.providers.retry import Pacer, Retrier
from oloproof.worker.calls.backlog import Backlog
from oloproof.worker.runtime import Runtime

_COMMIT_SECONDS = 0.1
_CHECKPOINT_SECONDS = 1

log = logging.getLogger(__name__)


class Executor:
    """Starts the actions that a build needs, and runs the scheduler over them."""

    def __init__(
        self,
        lanes: Sequence[Lane],
        commits: Commits,
        meter: Meter,
        backend: Backend,
        early: EarlyFeed | None = None,
    ) -> None:
        self._lanes = lanes
        self._database = lanes[0].plan.evidence.database
        self._commits = commits
        self._backend = backend
        self._early = early
        self._control = Control(meter, commits, lanes[0].reporter.listener)
        self._book = Book(lanes[0].plan.evidence, meter, self._control.stop_for_budget)
        self._backlog = Backlog(is_allowed=meter.is_unlimited)
        self._rows = Rows()
        self._pacers: dict[Pool, Pacer] = {}

    def run(self, interrupts: Interrupts, ready: Callable[[], None]) -> Stop | None:
        """Build, and give the reason for stopping early, if any.

        `ready` is called once all that is needed has started, before the first call.
        """
        self._ready = ready
        try:
            with self._database.holding_reads():
                interrupts.run(self._main, self._control.interrupt)
        finally:
            self._rows.close_all()
        self._book.retire_superseded()
        return self._control.stop

    async def _main(self, pipes: trio.Nursery, groups: ProcessGroups) -> None:
        self._pipes, self._groups = pipes, groups
        async with self._backend.open(self._control, pipes), trio.open_nursery() as chores:
            chores.start_soon(self._commit_often)
            chores.start_soon(self._checkpoint_often)
            with self._control.calls:
                await self._build_lanes()
            chores.cancel_scope.cancel()

    async def _build_lanes(self) -> None:
        """Lanes run side by side, unless two copies of the application cannot."""
        guards = [lane.guard for lane in self._lanes if lane.guard]
        if not any(guard.shares_files for guard in guards):
            if (failed := await self._build_together(self._lanes, forgiving=bool(guards))) is None:
                return
            # The other side may hold a port or a lock. A mistake of its own is raised here.
            log.info("a lane did not start beside the other, so they take turns")
            async with AsyncExitStack() as stack:
                await self._connect(stack, failed, {})
        for lane in self._lanes:
            if not self._control.halting():
                await self._build_together([lane], forgiving=False)
                self._hand_over(lane)

    def _hand_over(self, finished: Lane) -> None:
        """Let later lanes reuse this one's results, although it may have rewritten a shared store.

        They look at the files now, since their own code may rewrite them again as it starts.
        """
        for step in finished.plan.columns:
            if step.spec.under_test and step.logs.assumptions.repository.listing_if_used():
                step.logs.assumptions.conclude()
                for lane in self._lanes[self._lanes.index(finished) + 1 :]:
                    lane.plan.steps[step.name].logs.assumptions.repository.look_now()

    async def _build_together(self, lanes: Sequence[Lane], forgiving: bool) -> Lane | None:
        """Build these lanes side by side.

        If it is `forgiving`, it returns a lane that fails to start after another has, instead of
        raising.
        """
        services: dict[Action, Service] = {}
        async with AsyncExitStack() as stack:
            for lane in lanes:
                others_run = bool(services)
                try:
                    await self._connect(stack, lane, services)
                except ConfigError:
                    if forgiving and others_run:
                        return lane
                    raise
            self._ready()
            steps = (step for lane in lanes for step in lane.plan.columns)
            pools = [*dict.fromkeys(s.spec.pool for s in steps if s.spec.pool)]
            scheduler = Scheduler(self._rows, services, self._control, self._commits)
            feed = self._early.of(self._rows, lanes) if self._early else self._rows.of(lanes)
            await scheduler.run(feed, pools, self._backend.callers, self._early is not None)
        return None

    async def _connect(
        self, stack: AsyncExitStack, lane: Lane, services: dict[Action, Service]
    ) -> None:
        """Start the lane's actions. The cheap mistakes of later steps are found first."""
        for step in reversed(lane.plan.columns):
            pool, needed = step.spec.pool, lane.survey.at_most(step.name) and not lane.is_held
            if lane.plan.selection.replay_only and step.action.paid and not step.action.is_observed:
                continue
            if pool is not None and needed and step.action not in services:
                try:
                    services[step.action] = await self._start(stack, lane, step, pool)
                except ConfigError:
                    if not lane.is_held:  # Otherwise what it borrowed may be why it fails.
                        raise

    async def _start(
        self, stack: AsyncExitStack, lane: Lane, step: PlannedStep, pool: Pool
    ) -> Service:
        assert not step.is_pending, "its prepare steps run first"
        log.info("starting %s in the %s pool, of %d", step.name, *pool)
        retrier = Retrier(self._pacers.setdefault(pool, Pacer(pool.size)))
        calls, printed = StepCalls(step, lane, self._book), lane.reporter.listener.printed
        stack.callback(calls.close)
        runtime = Runtime(
            self._pipes,
            self._groups,
            step.logs.record,
            printed,
            retrier,
            calls.outside,
            self._backlog,
        )
        connecting = self._backend.connect(step, lane.plan.owner_of(step.spec), runtime)
        return Service(await stack.enter_async_context(connecting), retrier, calls)

    async def _commit_often(self) -> None:
        while True:
            await trio.sleep(_COMMIT_SECONDS)
            self._backlog.catch_up()
            self._commits.commit()

    async def _checkpoint_often(self) -> None:
        """Checkpoint the database on another thread, so that no call waits for the disk."""
        while True:
            await trio.sleep(_CHECKPOINT_SECONDS)
            await trio.to_thread.run_sync(self._database.checkpoint)
