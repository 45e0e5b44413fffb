"""Imports one callable and answers the parent's calls, one JSON line each way."""

from __future__ import annotations

import gc
import importlib
import json
import os
import queue
import select
import sys
import threading
from collections.abc import Awaitable, Callable
from io import BufferedReader
from time import perf_counter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO

from oloproof.sdk import ACTIVE_CASE, DECLARED, CurrentCase
from oloproof.worker.child.convert import to_json
from oloproof.worker.child.environment import EnvironmentWatcher
from oloproof.worker.child.failures import describe
from oloproof.worker.child.files import FileWatcher
from oloproof.worker.child.imports import ImportWatcher
from oloproof.worker.child.trace import Trace

if TYPE_CHECKING:
    from concurrent.futures import Future

Request = dict[str, Any]

_decode = json.JSONDecoder().raw_decode
_COROUTINE_FLAG = 0x80  # inspect.CO_COROUTINE, without the cost of importing inspect.


def serve(requests_fd: int, replies_fd: int) -> None:
    for descriptor in (requests_fd, replies_fd):
        os.set_inheritable(descriptor, False)
    # A fork that kept the pipe open would hide this process's death from the parent.
    os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_RDWR), replies_fd))
    requests = os.fdopen(requests_fd, "rb", closefd=False)
    settings = json.loads(requests.readline())
    server = Server(settings, requests, os.fdopen(replies_fd, "wb", closefd=False))
    if server.load():
        gc.freeze()  # What the import made is there to stay, so no collection need walk it.
        server.run()


class Server:
    def __init__(
        self, settings: dict[str, Any], requests: BufferedReader, replies: BinaryIO
    ) -> None:
        self._settings = settings
        self._requests = requests
        self._partial = bytearray()
        self._replies = replies
        self._sending = threading.Lock()
        self._queue: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._threads = 1
        self._calls = self._answered = 0
        self._loop: Any = None
        self._loop_reads = self._pumped = False
        self._turns: dict[int, Future[Any]] = {}
        self._config = "{}"
        self._function: Callable[[Any], Any]
        sys.path[:] = settings["search_path"]
        self._trace = Trace(settings)
        files = FileWatcher(self._trace)
        self._environment = EnvironmentWatcher(self._trace)
        for watcher in (files, ImportWatcher(self._trace, files), self._environment):
            watcher.install()

    def load(self) -> bool:
        module, _, attributes = self._settings["entry"].partition(":")
        try:
            target: Any = importlib.import_module(module)
            for attribute in attributes.split("."):
                target = getattr(target, attribute)
            if not callable(target):
                raise TypeError(f"{attributes} is {type(target).__name__}, not a function")
            declared = getattr(target, DECLARED, {})
            self._function = target
            self._config = to_json(
                {**declared.get("config", {}), **self._settings["config"]}, "config"
            )
            self._send(0, '"value":' + to_json({**declared, "config": None}, "@system"))
        except BaseException as error:
            self._send(0, self._failure(error))
            return False
        return True

    def run(self) -> None:
        """Calls run on this thread first, since what the import made may be tied to it."""
        code = getattr(self._function, "__code__", None)
        if code is not None and code.co_flags & _COROUTINE_FLAG:
            loop, self._loop_reads = self._new_loop(), True
            loop.add_reader(self._requests, self._read_ready)
            loop.run_forever()
        else:
            threading.Thread(target=self._read_all, daemon=True).start()
            self._work()

    def _read_all(self) -> None:
        for line in self._requests:
            self._enqueue(_decode(line.decode())[0])
        self._enqueue(None)

    def _read_ready(self) -> None:
        requests, buffer = self._requests, self._partial
        if self._pumped and not select.select([requests], [], [], 0)[0]:
            return  # A blocking wait has taken what made the pipe ready.
        if not (data := requests.read1(65536)):
            self._loop.stop()
        buffer += data
        if b"\n" in data:
            *lines, rest = buffer.decode().split("\n")
            buffer[:] = rest.encode()
            for line in lines:
                self._spawn(_decode(line)[0])

    def _respond(self, request: Request) -> None:
        if "said" not in request:
            self._send(request["id"], '"value":"alive"')
        elif (turn := self._turns.pop(request["id"])).set_running_or_notify_cancel():
            turn.set_result(request)

    def _user_for(self, request_id: int) -> Any:
        from concurrent.futures import Future

        from oloproof.worker.child.user import RemoteUser

        def send(fields: str) -> Future[Any]:
            if request_id in self._turns:
                raise RuntimeError("the simulated user is still thinking; wait for its message.")
            turn = self._turns[request_id] = Future()
            self._send(request_id, fields)
            return turn

        def wait(turn: Future[Any]) -> None:
            # An `async def` that calls reply() blocks the very loop that would read the answer.
            while (
                self._loop_reads
                and threading.current_thread() is threading.main_thread()
                and not turn.done()
            ):
                self._pumped = True
                select.select([self._requests], [], [])
                self._read_ready()

        return RemoteUser(send, wait)

    def _enqueue(self, request: Request | None) -> None:
        if request is None:
            for _ in range(self._threads):
                self._queue.put(None)
        elif "argument" not in request:
            self._respond(request)
        else:
            self._calls += 1
            if self._calls - self._answered > self._threads:
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()
            self._queue.put(request)

    def _work(self) -> None:
        while (request := self._queue.get()) is not None:
            case, argument = self._begin(request)
            started = perf_counter()
            try:
                value = self._function(argument)
                if hasattr(value, "__await__"):
                    value = self._await_elsewhere(value)
            except BaseException as error:
                self._finish(request, case, started, None, error)
            else:
                self._finish(request, case, started, value, None)

    def _spawn(self, request: Request) -> None:
        if "argument" not in request:
            self._respond(request)
        else:
            task = self._loop.create_task(self._call_async(request))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _call_async(self, request: Request) -> None:
        case, argument = self._begin(request)
        started = perf_counter()
        try:
            value = await self._function(argument)
        except BaseException as error:
            self._finish(request, case, started, None, error)
        else:
            self._finish(request, case, started, value, None)

    def _await_elsewhere(self, awaitable: Awaitable[Any]) -> Any:
        """For an `async def` behind a plain wrapper, which cannot be known before it is called."""
        import asyncio

        async def settle() -> tuple[Any, BaseException | None]:
            try:
                return await awaitable, None
            except BaseException as error:  # SystemExit would end the loop for every case.
                return None, error

        with self._sending:
            if self._loop is None:
                threading.Thread(target=self._new_loop().run_forever, daemon=True).start()
        value, error = asyncio.run_coroutine_threadsafe(settle(), self._loop).result()
        if error is not None:
            raise error
        return value

    def _new_loop(self) -> Any:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        self._tasks: set[Any] = set()
        self._loop = asyncio.new_event_loop()
        # The default is sized by the CPUs, and would cap `to_thread` below the concurrency.
        self._loop.set_default_executor(ThreadPoolExecutor(max_workers=1024))
        return self._loop

    def _begin(self, request: Request) -> tuple[CurrentCase, Any]:
        case = CurrentCase(request["case"], _decode(self._config)[0])
        if "user" in request:
            case._user = self._user_for(request["id"])
        ACTIVE_CASE.set(case)
        argument = request["argument"]
        return case, SimpleNamespace(**argument) if self._settings["as_object"] else argument

    def _finish(
        self,
        request: Request,
        case: CurrentCase,
        started: float,
        value: Any,
        error: BaseException | None,
    ) -> None:
        seconds = perf_counter() - started - getattr(case._user, "waited", 0)
        fields = f'"ms":{seconds * 1000:.3f}'
        if case._usage:
            fields += f',"usage":{json.dumps(case._usage)}'
        try:
            if case._artifacts:
                fields += f',"artifacts":{to_json(case._artifacts, "artifacts")}'
            if error is None:
                fields += f',"value":{to_json(value, "the returned value")}'
        except BaseException as unusable:
            error = error or unusable
        if error is not None:
            fields += "," + self._failure(error)
        self._send(request["id"], fields, answers_call=True)

    def _failure(self, error: BaseException) -> str:
        with self._trace.quiet():
            return f'"failure":{json.dumps(describe(error))}'

    def _send(self, request_id: int, fields: str, answers_call: bool = False) -> None:
        """Every reply carries what has been read so far, so a result never precedes its inputs."""
        with self._sending:
            self._answered += answers_call
            if "pydantic_settings" in sys.modules:
                self._environment.note_settings()
            if reads := self._trace.drain():
                fields += f',"reads":{json.dumps(reads)}'
            try:
                self._replies.write(f'{{"id":{request_id},{fields}}}\n'.encode())
                self._replies.flush()
            except BrokenPipeError:
                os._exit(1)
