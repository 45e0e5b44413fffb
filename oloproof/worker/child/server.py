"""Imports one callable, and turns each of the parent's calls into a reply."""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
import threading
from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, Any, BinaryIO

from oloproof.core.posix import after_fork
from oloproof.sdk import ACTIVE_CASE, DECLARED, CurrentCase
from oloproof.worker.child.arguments import as_object
from oloproof.worker.child.convert import to_json
from oloproof.worker.child.environment import EnvironmentWatcher
from oloproof.worker.child.failures import describe
from oloproof.worker.child.files import FileWatcher
from oloproof.worker.child.imports import ImportWatcher
from oloproof.worker.child.probes import watch_probes
from oloproof.worker.child.read_log import ReadLog
from oloproof.worker.child.runners import LoopRunner, Request, Runner, ThreadRunner, decode
from oloproof.worker.child.traffic.watcher import TrafficWatcher

if TYPE_CHECKING:
    from concurrent.futures import Future

    from oloproof.worker.child.pause import Pause

_COROUTINE_FLAG = 0x80  # inspect.CO_COROUTINE, without the cost of importing inspect.


def serve(requests_fd: int, replies_fd: int, rulings_fd: int) -> None:
    for descriptor in (requests_fd, replies_fd, rulings_fd):
        os.set_inheritable(descriptor, False)
    # A fork that kept the pipe open would hide this process's death from the parent.
    after_fork(lambda: os.dup2(os.open(os.devnull, os.O_RDWR), replies_fd))
    requests = os.fdopen(requests_fd, "rb", closefd=False)
    replies = os.fdopen(replies_fd, "wb", closefd=False)
    server = Server(json.loads(requests.readline()), requests, replies, rulings_fd)
    if server.load():
        gc.freeze()  # What the import made is there to stay, so no collection need walk it.
        code = getattr(server.function, "__code__", None)
        kind = LoopRunner if code is not None and code.co_flags & _COROUTINE_FLAG else ThreadRunner
        server.runner = kind(server, requests)
        server.runner.run()


def _without_argument(function: Callable[[], Any]) -> Callable[[Any], Any]:
    return lambda _: function()


class Server:
    """The worker's side of the pipe to the parent."""

    function: Callable[[Any], Any]
    runner: Runner

    def __init__(
        self, settings: dict[str, Any], requests: BinaryIO, replies: BinaryIO, rulings_fd: int
    ) -> None:
        self._settings = settings
        self._replies = replies
        self._sending = threading.RLock()  # A collected stream may report itself at any time.
        self._turns: dict[int, Future[Any]] = {}
        self._config = "{}"
        self.answered = 0
        sys.path[:] = settings["search_path"]
        self._log = ReadLog(settings)
        self._pause: Pause | None = None
        if "pause" in settings:
            from oloproof.worker.child import pause

            self._pause = pause.Pause(settings["pause"], self._log, requests, self._send_reads)
            self._pause.install()
        files = FileWatcher(self._log, settings["env_file"], settings["withheld"])
        self._traffic = TrafficWatcher(self._log, self._send, rulings_fd, settings["replay_also"])
        files.also_watch("socket.getaddrinfo", self._traffic.resolved)
        files.also_watch("socket.connect", self._traffic.connected)
        self._imports = ImportWatcher(self._log, files, self._traffic, settings["prepared_python"])
        self._environment = EnvironmentWatcher(self._log)
        for watcher in (files, self._imports, self._environment, self._traffic):
            watcher.install()
        watch_probes(self._log, files, self._pause.before_status if self._pause else None)

    def load(self) -> bool:
        module, _, attributes = self._settings["entry"].partition(":")
        sent = self._settings.get("sent")
        try:
            target: Any = self._unpickled(sent) if sent else importlib.import_module(module)
            if self._pause is not None:
                self._pause.wait(loads_early=True)
            self._traffic.at_import = False
            for attribute in () if sent else attributes.split("."):
                target = getattr(target, attribute)
            if not callable(target):
                raise TypeError(f"{attributes} is {type(target).__name__}, not a function")
            declared = getattr(target, DECLARED, {})
            self.function = _without_argument(target) if self._settings["bare"] else target
            config = {**declared.get("config", {}), **self._settings["config"]}
            self._config = to_json(config, "config")
            self._send(0, '"value":' + to_json({**declared, "config": None}, "@system"))
        except BaseException as error:
            self._send(0, self._failure(error))
            return False
        return True

    def _unpickled(self, sent: dict[str, Any]) -> Any:
        from oloproof.worker.child.unpickling import unpickled

        self._traffic.note_source(sent["source"].encode())
        return unpickled(sent)

    def respond(self, request: Request) -> None:
        """Answer a request that is not a call: a ping, a question about imports, or a turn."""
        if "imported" in request:
            with self._log.quiet():
                from oloproof.worker.child.pause import imported

                report = json.dumps(imported(self._log))
            self._send(request["id"], f'"value":{report}')
        elif "said" not in request:
            self._send(request["id"], '"value":"alive"')
        elif (turn := self._turns.pop(request["id"])).set_running_or_notify_cancel():
            turn.set_result(request)

    def begin(self, request: Request) -> tuple[CurrentCase, Any]:
        case = CurrentCase(request["case"], decode(self._config)[0], request.get("replicate", 1))
        case._request_id, case._thread = request["id"], threading.get_ident()
        if "user" in request:
            case._user = self._user_for(request["id"])
        ACTIVE_CASE.set(case)
        argument = request["argument"]
        return case, as_object(argument) if self._settings["as_object"] else argument

    def finish(
        self,
        request: Request,
        case: CurrentCase,
        started: float,
        value: Any,
        error: BaseException | None,
    ) -> None:
        seconds = perf_counter() - started - getattr(case._user, "waited", 0)
        case._has_ended = True
        if case._open_calls or case._late_jobs:
            self._traffic.end_case(case)
        if self._settings["discards_value"] and isinstance(error, SystemExit) and not error.code:
            error = None  # That is how many a main() reports success.
        fields = f'"ms":{seconds * 1000:.3f}'
        if case._calling_tasks and self._traffic.shares_a_worker(case):
            fields += ',"partial":true'
        if case._usage:
            fields += f',"usage":{json.dumps(case._usage)}'
        try:
            if case._artifacts:
                fields += f',"artifacts":{to_json(case._artifacts, "artifacts")}'
            if error is None and not self._settings["discards_value"]:
                fields += f',"value":{to_json(value, "the returned value")}'
        except BaseException as unusable:
            error = error or unusable
        if error is not None:
            fields += "," + self._failure(error)
        self._send(request["id"], fields, answers_call=True)

    def _user_for(self, request_id: int) -> Any:
        from concurrent.futures import Future

        from oloproof.worker.child.user import RemoteUser

        def send(fields: str) -> Future[Any]:
            if request_id in self._turns:
                raise RuntimeError("the simulated user is still thinking; wait for its message.")
            turn = self._turns[request_id] = Future()
            self._send(request_id, fields)
            return turn

        return RemoteUser(send, self.runner.keep_reading)

    def _failure(self, error: BaseException) -> str:
        with self._log.quiet():
            return f'"failure":{json.dumps(describe(error))}'

    def _send(
        self, request_id: int, fields: str, body: bytes | None = None, answers_call: bool = False
    ) -> None:
        """Every reply carries what has been read so far, so a result never precedes its inputs.

        The parent's `Inbox` describes how a `body` is sent.
        """
        if self._pause is not None:
            self._pause.wait()
        with self._sending:
            self.answered += answers_call
            self._write(f'"id":{request_id},{fields}', body)

    def _send_reads(self) -> None:
        with self._sending:
            self._write('"id":null')

    def _write(self, fields: str, body: bytes | None = None) -> None:
        if "pydantic_settings" in sys.modules:
            self._environment.note_settings()
        self._imports.note_native_readers()
        if reads := self._log.drain():
            fields += f',"reads":{json.dumps(reads)}'
        if body is None:
            message = f"{{{fields}}}\n".encode()
        else:
            message = f'{{{fields},"size":{len(body)}}}\0'.encode() + body
        try:
            self._replies.write(message)
            self._replies.flush()
        except BrokenPipeError:
            os._exit(1)
