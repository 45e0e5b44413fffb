"""One build's share of one worker: a copy of the files, and a trio thread for the calls."""

import pickle
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import trio

from oloproof.cluster.file_cache import FileCache
from oloproof.cluster.hosted import Hosted, prepare_here, workspace_at
from oloproof.cluster.orders import Batch, Place, Report, Service, Ticket
from oloproof.cluster.remote_tapes import Uplink
from oloproof.config.workspace import Workspace
from oloproof.core.posix import ProcessGroups
from oloproof.providers.retry import Pacer
from oloproof.store.cache import ActionCache

_LEASE_SECONDS = 60  # With no word from the coordinator for so long, it has been killed.
_BATCH_SECONDS = 1  # No call starts later. The rest go back, to be shared out again.


class Session:
    """One build's state on a worker."""

    def __init__(self, worker: str, folder: Path, tell: Callable[..., None]) -> None:
        """`tell` sends the coordinator an event: its kind, and then its fields."""
        self._worker = worker
        self._throttled = partial(tell, "throttled")
        self._uplink = Uplink(lambda message: tell("tape", worker, pickle.dumps(message)))
        self._scratch = tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True)
        self._copies: dict[str, Path] = {}  # By the coordinator's repository.
        self._workspaces: dict[Place, Workspace] = {}
        self._pacers: dict[str, Pacer] = {}
        self._hosted: dict[int, Hosted] = {}
        self._prepared: dict[tuple[str, str], str] = {}  # Why each step failed, if it did.
        self._preparing = trio.Lock()
        self._lease = trio.CancelScope()
        self._halted = False
        self._calling: set[trio.CancelScope] = set()
        self.services: dict[int, Service] = {}
        self.ended = False
        started = threading.Event()
        self._thread = threading.Thread(target=trio.run, args=(self._main, started), daemon=True)
        self._thread.start()
        started.wait()

    def equip(self, number: int, service: Service, file_cache: FileCache) -> str | None:
        if (repository := service.place.repository) not in self._copies:
            copy = Path(tempfile.mkdtemp(dir=self._scratch.name), Path(service.tree.base).name)
            if absent := file_cache.lay_out(service.tree, copy):
                return absent
            self._copies[repository] = copy
        self.services[number] = service
        return None

    def run(self, batch: Batch) -> Report:
        report: Future[Report] = Future()
        try:
            trio.from_thread.run_sync(
                self._batches.start_soon, self._report, batch, report, trio_token=self._token
            )
        except RuntimeError:  # It has just ended.
            return Report(self._worker, equipped=False)
        return report.result()

    def obey(self, order: str, *arguments: Any) -> None:
        orders: dict[str, Any] = {
            "renew": self._renew,
            "pause": self._pause,
            "halt": self._halt,
            "answer": self._uplink.answer,
            "end": self._lease.cancel,
        }
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(orders[order], *arguments)
        if order == "end":
            self._thread.join()

    async def _main(self, started: threading.Event) -> None:
        self._token = trio.lowlevel.current_trio_token()
        with (
            self._scratch,
            closing(ProcessGroups()) as self._groups,
            closing(ActionCache(Path(self._scratch.name, "cache"))) as self._cache,
        ):
            try:
                # The pipes must stay open until the children have gone.
                async with trio.open_nursery() as self._pipes:
                    async with AsyncExitStack() as self._stack:
                        with self._lease:
                            async with trio.open_nursery() as self._batches:
                                self._renew()
                                started.set()
                                await trio.sleep_forever()
                    self._pipes.cancel_scope.cancel()
            finally:
                self.ended = True

    async def _report(self, batch: Batch, report: Future[Report]) -> None:
        try:
            report.set_result(await self._run(batch))
        except Exception as error:
            report.set_exception(error)
        finally:
            if not report.done():
                report.set_result(Report(self._worker, equipped=False))

    async def _run(self, batch: Batch) -> Report:
        for step in self.services[batch.service].prepare:
            if reason := await self._prepare(step):
                return Report(self._worker, unprepared=reason)
        if batch.service not in self._hosted:
            self._hosted[batch.service] = self._host(self.services[batch.service], batch.outside)
        hosted, outcomes = self._hosted[batch.service], []
        ready = await hosted.start(self._stack, self._pipes, self._groups)
        started = trio.current_time()
        for argument in batch.arguments if ready else ():
            if self._halted or trio.current_time() - started > _BATCH_SECONDS:
                break
            with trio.CancelScope() as calling:
                self._calling.add(calling)
                outcomes.append(await hosted.call(argument))
            self._calling.remove(calling)
        return hosted.report(self._worker, batch.known)._replace(
            outcomes=tuple(outcomes), seconds=trio.current_time() - started
        )

    async def _prepare(self, step: Service) -> str:
        """Each step runs once in each copy."""
        key = (step.place.repository, repr(step.section.written))
        async with self._preparing:
            if key not in self._prepared:
                workspace = self._workspace(step)
                self._prepared[key] = await prepare_here(step, workspace, self._pipes, self._groups)
        return self._prepared[key]

    def _workspace(self, service: Service) -> Workspace:
        if (place := service.place) not in self._workspaces:
            copy = self._copies[place.repository]
            self._workspaces[place] = workspace_at(place, service.tree, copy, self._cache)
        return self._workspaces[place]

    def _host(self, service: Service, outside: Ticket) -> Hosted:
        pool = service.pool
        if pool not in self._pacers:
            self._pacers[pool] = Pacer(service.concurrency, partial(self._throttled, pool))
        return Hosted(service, self._workspace(service), self._pacers[pool], self._uplink, outside)

    def _renew(self) -> None:
        self._lease.deadline = trio.current_time() + _LEASE_SECONDS

    def _halt(self, grace: float) -> None:
        self._halted = True
        for calling in self._calling:
            calling.deadline = trio.current_time() + grace

    def _pause(self, pool: str, seconds: float) -> None:
        if pool in self._pacers:
            self._pacers[pool].throttle(seconds)
