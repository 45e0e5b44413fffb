"""Running calls side by side: a plain function on threads, an `async def` on one event loop."""

from __future__ import annotations

import json
import queue
import threading
from collections.abc import Awaitable, Callable
from io import BufferedReader
from time import perf_counter
from typing import TYPE_CHECKING, Any, Protocol

from oloproof.core.posix import is_readable

if TYPE_CHECKING:
    from concurrent.futures import Future

    from oloproof.sdk import CurrentCase

Request = dict[str, Any]

decode = json.JSONDecoder().raw_decode


class Server(Protocol):
    """What a runner needs of the server whose calls it runs."""

    function: Callable[[Any], Any]
    answered: int

    def respond(self, request: Request) -> None: ...

    def begin(self, request: Request) -> tuple[CurrentCase, Any]: ...

    def finish(
        self,
        request: Request,
        case: CurrentCase,
        started: float,
        value: Any,
        error: BaseException | None,
    ) -> None: ...


class Runner:
    """Reads requests from the parent, and runs each call.

    Calls run on the main thread first, since what the import made may be tied to it.
    """

    def __init__(self, server: Server, requests: BufferedReader) -> None:
        self._server = server
        self._requests = requests

    def run(self) -> None:
        """Until the parent closes the pipe."""
        raise NotImplementedError

    def keep_reading(self, awaited: Future[Any]) -> None:
        """Called by user code that is about to block until the parent has sent `awaited`."""


class ThreadRunner(Runner):
    """Runs a plain function on as many threads as there are calls in flight."""

    def run(self) -> None:
        self._queue: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._loop: Any = None
        self._starting_loop = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        self._work()

    def _read(self) -> None:
        threads, calls = 1, 0
        for line in self._requests:
            request = decode(line.decode())[0]
            if "argument" not in request:
                self._server.respond(request)
                continue
            calls += 1
            if calls - self._server.answered > threads:
                threads += 1
                threading.Thread(target=self._work, daemon=True).start()
            self._queue.put(request)
        for _ in range(threads):
            self._queue.put(None)

    def _work(self) -> None:
        server = self._server
        while (request := self._queue.get()) is not None:
            case, argument = server.begin(request)
            started = perf_counter()
            try:
                value = server.function(argument)
                if hasattr(value, "__await__"):
                    value = self._await_elsewhere(value)
            except BaseException as error:
                server.finish(request, case, started, None, error)
            else:
                server.finish(request, case, started, value, None)

    def _await_elsewhere(self, awaitable: Awaitable[Any]) -> Any:
        """For an `async def` behind a plain wrapper, which cannot be known before it is called."""
        import asyncio

        async def settle() -> tuple[Any, BaseException | None]:
            try:
                return await awaitable, None
            except BaseException as error:  # SystemExit would end the loop for every case.
                return None, error

        with self._starting_loop:
            if self._loop is None:
                self._loop = _new_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
        value, error = asyncio.run_coroutine_threadsafe(settle(), self._loop).result()
        if error is not None:
            raise error
        return value


class LoopRunner(Runner):
    """Runs an `async def` on one asyncio loop."""

    def run(self) -> None:
        self._loop = _new_loop()
        self._tasks: set[Any] = set()
        self._partial = bytearray()
        self._read_early = False
        self._loop.add_reader(self._requests, self._read)
        self._loop.run_forever()

    def keep_reading(self, awaited: Future[Any]) -> None:
        """An `async def` that calls reply() blocks the very loop that would read the answer."""
        while threading.current_thread() is threading.main_thread() and not awaited.done():
            self._read_early = True
            is_readable(self._requests, None)
            self._read()

    def _read(self) -> None:
        if self._read_early and not is_readable(self._requests, 0):
            return  # What made the pipe ready has been taken already.
        if not (data := self._requests.read1(65536)):
            self._loop.stop()
        self._partial += data
        if b"\n" not in data:
            return
        *lines, rest = self._partial.decode().split("\n")
        self._partial[:] = rest.encode()
        for line in lines:
            if "argument" in (request := decode(line)[0]):
                self._tasks.add(task := self._loop.create_task(self._call(request)))
                task.add_done_callback(self._tasks.discard)
            else:
                self._server.respond(request)

    async def _call(self, request: Request) -> None:
        server = self._server
        case, argument = server.begin(request)
        started = perf_counter()
        try:
            value = await server.function(argument)
        except BaseException as error:
            server.finish(request, case, started, None, error)
        else:
            server.finish(request, case, started, value, None)


def _new_loop() -> Any:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    loop = asyncio.new_event_loop()
    # The default is sized by the CPUs, and would cap `to_thread` below the concurrency.
    loop.set_default_executor(ThreadPoolExecutor(max_workers=1024))
    return loop
