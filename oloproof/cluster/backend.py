"""The coordinator's side. Dask schedules the batches; the plan, store and budget stay here."""

import pickle
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import trio

from oloproof.build.backend import Backend, Brakes, Call
from oloproof.build.stops import Stop
from oloproof.cluster.checking import Checker
from oloproof.cluster.courier import Courier
from oloproof.cluster.link import ClusterError, Link, WorkerLost
from oloproof.cluster.local import local_cluster
from oloproof.cluster.orders import Batch, Errand, Report, Service, Ticket, Tree
from oloproof.cluster.outbox import Outbox
from oloproof.cluster.services import service_of
from oloproof.cluster.tape_desk import TapeDesk
from oloproof.cluster.tree import tree_of
from oloproof.config.text import shown
from oloproof.core.money import Budget
from oloproof.core.records import Outcome
from oloproof.errors import ConfigError
from oloproof.graph.actions import Answer
from oloproof.plan.plan import Plan
from oloproof.plan.targets import PlannedStep
from oloproof.providers.retry import Pacer
from oloproof.store.database import token
from oloproof.worker.calls.tape import CURRENT_TAPE
from oloproof.worker.runtime import Runtime

_LOCAL = "local"
_LARGEST_BATCH = 64
_MOST_CALLERS = 4096
_WATCH_SECONDS = 1
_RETURN_SECONDS = 0.5  # For a batch that was cut short to bring back what it finished.


class _Remote(NamedTuple):
    number: int
    service: Service
    checker: Checker
    runtime: Runtime
    outside: Ticket


class ClusterOptions(NamedTuple):
    """How a build is to use its cluster."""

    address: str
    wait_s: float  # How long the cluster may be without a worker.
    python: str | None  # As the config names it.
    budget: Budget
    pools: tuple[int, ...]  # Their sizes.


class Cluster(Backend):
    """A backend that sends calls to Dask workers."""

    def __init__(self, options: ClusterOptions, plans: Sequence[Plan]) -> None:
        self._options = options
        self._address = options.address
        self._wait_s = options.wait_s
        self._plans = plans
        self._workspace = plans[0].workspace
        self._build = token()
        self._numbers = count()
        self._trees: dict[Path, Tree] = {}
        self._pacers: dict[str, Pacer] = {}
        self._matched: set[tuple[str, str]] = set()
        self._link: Link | None = None
        self._left = False

    def callers(self, concurrency: int) -> int:
        return concurrency * self._largest(concurrency)

    @asynccontextmanager
    async def open(self, brakes: Brakes, nursery: trio.Nursery) -> AsyncIterator[None]:
        """Get ready to use the cluster.

        The cluster is first reached when there is something to call.
        """
        self._brakes, self._nursery = brakes, nursery
        self._desk = TapeDesk(nursery, self._answer)
        async with AsyncExitStack() as self._stack:
            yield

    @asynccontextmanager
    async def connect(self, step: PlannedStep, plan: Plan, runtime: Runtime) -> AsyncIterator[Call]:
        """Start an action on the workers.

        An empty batch goes first, so that a mistake is found before any call.
        """
        if (repository := step.action.workspace.repository) not in self._trees:
            self._trees[repository] = tree_of(step.action.workspace, self._plans)
        tree, guard = self._trees[repository], plan.preparation.guard
        service = service_of(step, plan, tree, self._options.python, self._address == _LOCAL)
        checker = Checker(service, step, self._matched)
        outside = self._stack.enter_context(self._desk.lending(runtime.outside, is_targets=False))
        remote = _Remote(next(self._numbers), service, checker, runtime, outside)
        pacer = self._pacers[service.pool] = runtime.retrier.pacer
        if not self._brakes.halting():
            await self._send(remote, [])

        def halting() -> bool:
            return self._brakes.halting() or (guard is not None and guard.has_borrowed)

        outbox = Outbox(partial(self._send, remote), pacer, self._largest(pacer.most), halting)
        self._nursery.start_soon(outbox.keep_sending)

        async def call(argument: Any) -> Outcome | None:
            with self._desk.lending(CURRENT_TAPE.get(), is_targets=True) as ticket:
                return await outbox.call(Errand(*self._concealed(argument), ticket))

        yield call

    def _largest(self, concurrency: int) -> int:
        """The largest batch.

        Under a budget it is one call, so that the budget is as exact as it is locally.
        """
        limited = self._options.budget != Budget()
        return 1 if limited else max(1, min(_LARGEST_BATCH, _MOST_CALLERS // concurrency))

    def _concealed(self, argument: Any) -> tuple[Any, bool]:
        """With whether a leaked key was taken out of it. The worker puts its own in."""
        if not isinstance(argument, Answer):
            return argument, False
        shown = self._workspace.secrets.mask(
            [argument.output, argument.artifacts, argument.observed]
        )
        masked = argument._replace(output=shown[0], artifacts=shown[1], observed=shown[2])
        return masked, masked != argument

    async def _send(self, remote: _Remote, arguments: list[Any]) -> Report | None:
        """None if the build has been stopped."""
        try:
            link = self._link or await self._reach()
            batch = Batch(
                self._build, remote.number, remote.outside, arguments, remote.checker.known
            )
            while not (report := await link.submit(batch)).equipped:
                if self._brakes.halting():
                    return None
                await self._courier.equip(report.worker, remote.number, remote.service)
            self._take(remote, report, first=not arguments)
        except ClusterError as error:
            self._fail(error)
            return None
        return report

    def _take(self, remote: _Remote, report: Report, first: bool) -> None:
        runtime = remote.runtime
        for text in report.printed:
            runtime.printed(self._workspace.secrets.mask(text))
        remote.checker.take(report)
        for problem in report.problems:
            message = f"on the worker {report.worker}, {problem.message}"
            if not first:
                raise ClusterError(f"{message}. Set every worker up alike")
            file = shown(remote.service.section.document.path)
            hint = problem.hint.replace(
                f", or put it in {Path(remote.service.place.env_file).name}", " there"
            )
            raise ConfigError(problem._replace(file=file, message=message, hint=hint))
        runtime.retrier.halted = runtime.retrier.halted or report.halted

    async def _reach(self) -> Link:
        address = self._address
        if address == _LOCAL:
            address = await self._stack.enter_async_context(
                local_cluster(self._workspace.environ, self._options.pools)
            )
        link = Link(address)
        self._stack.push_async_callback(self._leave, link)
        await link.connect(self._hear)
        self._link, self._courier = link, Courier(link, self._build)
        self._nursery.start_soon(self._watch, link)
        self._nursery.start_soon(self._keep_telling, link)
        return link

    async def _leave(self, link: Link) -> None:
        """Cancelling a future would not stop its batch, so each worker ends its children."""
        self._left = True
        with trio.CancelScope(shield=True):
            if self._link is not None:
                await link.tell_all(self._build, "end")
            await link.close()

    async def _watch(self, link: Link) -> None:
        last_seen = trio.current_time()
        try:
            while True:
                if await link.workers():
                    last_seen = trio.current_time()
                elif trio.current_time() - last_seen >= self._wait_s:
                    raise ClusterError(
                        f"the scheduler at {link.address} had no worker for {self._wait_s:g} s. "
                        "Start one, or raise --cluster-wait"
                    )
                await trio.sleep(_WATCH_SECONDS)
        except ClusterError as error:
            self._fail(error)

    async def _keep_telling(self, link: Link) -> None:
        for tick in count():
            await trio.sleep(_WATCH_SECONDS / 20)
            if self._brakes.halting():
                grace = self._brakes.grace() - _RETURN_SECONDS
                await link.tell_all(self._build, "halt", grace)
            if tick % 100 == 0:
                self._nursery.start_soon(link.tell_all, self._build, "renew")

    def _hear(self, event: Any) -> None:
        build, kind, *fields = event
        if build != self._build or self._link is None or self._left:
            return
        if kind == "tape":
            self._desk.hear(fields[0], pickle.loads(fields[1]))
        else:  # One worker's 429 slows the pool here, and the batches that are out on the others.
            pool, seconds = fields
            self._pacers[pool].throttle(seconds)
            self._nursery.start_soon(self._link.tell_all, build, "pause", pool, seconds)

    async def _answer(self, worker: str, question: int, answer: Any) -> None:
        assert self._link is not None
        with suppress(WorkerLost):  # Dask gives its batch to another.
            await self._link.ask(worker, "tell", self._build, "answer", question, answer)

    def _fail(self, error: ClusterError) -> None:
        if not self._left:
            self._brakes.halt(Stop(self._workspace.secrets.mask(str(error))))
