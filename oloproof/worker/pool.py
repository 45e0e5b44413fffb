"""Calls one user function in worker processes, so that a hang or a crash costs one case."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Protocol

import trio

from oloproof.config.document import Section
from oloproof.config.settings import SystemSettings
from oloproof.config.workspace import Workspace
from oloproof.core.calls import ReplayPolicy
from oloproof.core.canonical import compact
from oloproof.core.posix import describe_exit
from oloproof.core.records import Failure, Observed, Outcome, Read, Usage
from oloproof.errors import ConfigError
from oloproof.worker.calls.tape import CURRENT_TAPE, Tape
from oloproof.worker.child.outages import is_outage_exit
from oloproof.worker.launch import launch_of
from oloproof.worker.process import Process, Reply
from oloproof.worker.runtime import Runtime

_IMPORT_SECONDS = 900
_PING_SECONDS = 1
_EXIT_SECONDS = 2
_FLUSH_SECONDS = 60
_DIED = "the worker process"
_AMONG_OTHERS = "Several cases were running and none crashed alone, so this one is blamed. "


class User(Protocol):
    """The simulated user's side of one conversation."""

    failure: Failure | None

    def restart(self) -> None: ...

    async def opening(self) -> str | None: ...

    async def reply(self, answer: Any) -> str | None: ...


class Workers:
    """The worker processes of one function.

    `section` has the `callable`, and perhaps its `config` and `timeout_s`.
    """

    def __init__(
        self,
        section: Section,
        workspace: Workspace,
        runtime: Runtime,
        replay: ReplayPolicy,
        as_object: bool = False,
        bare: bool = False,
        discards_value: bool = False,
    ) -> None:
        """The function gets its argument `as_object`, or as it is, or if `bare` not at all."""
        self._replay = replay
        self._launch = launch_of(section, workspace, replay, as_object, bare, discards_value)
        self._discards_value = discards_value
        self._section = section
        self._options = SystemSettings(section)
        self._workspace = workspace
        self._runtime = runtime
        self._timeout: float = self._options.timeout_s
        self._processes: dict[str, Process] = {}
        self._starting = trio.Lock()
        self._alone = trio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Imports the function first, so that a mistake there is found before any call."""
        try:
            await self._process("shared")
            yield
            await self._hand_back()
        finally:
            # A prepare step may still be writing its outputs as its process exits.
            seconds = _FLUSH_SECONDS if self._discards_value else _EXIT_SECONDS
            with trio.CancelScope(shield=True):
                for process in list(self._processes.values()):
                    await process.finish(0 if process.unanswered else seconds)

    async def _hand_back(self) -> None:
        """Under a watch, verdicts are shown without waiting for a large application to exit."""
        standby, process = self._runtime.standby, self._processes.get("shared")
        if standby is None or process is None or process.unanswered:
            return
        question = '"ping":true' if standby.knows_imports else '"imported":true'
        if reply := await process.ask(question, _PING_SECONDS):
            del self._processes["shared"]
            process.release()
            standby.give_back(process.child, None if standby.knows_imports else reply["value"])

    async def call(self, case_id: str, argument: Any, user: User | None = None) -> Outcome:
        request = f'"case":{compact(case_id)},"argument":{compact(argument)}'
        if user is not None:
            request += ',"user":true'
        if (replicate := CURRENT_TAPE.get(self._runtime.outside).replicate) > 1:
            request += f',"replicate":{replicate}'
        try:
            outcome = await self._attempt("shared", request, user)
            if isinstance(outcome, Process):
                outcome = await self._again_alone(outcome, request, user)
        except ConfigError as error:
            cause = f"{self._options.callable} no longer imports"
            return Outcome(failure=Failure(cause, str(error), "Fix it and run again.", fatal=True))
        return outcome

    async def _again_alone(self, lost: Process, request: str, user: User | None) -> Outcome:
        """Try a call by itself, to find which of those in flight ended the process.

        A crash that comes at random, or only under load, may not come back. It did happen, so the
        last of the suspects takes the blame if none of the others has.
        """
        lost.suspects += 1
        async with self._alone:
            outcome = await self._attempt("alone", request, user)
            assert isinstance(outcome, Outcome)
            lost.suspects -= 1
            if outcome.failure is not None and outcome.failure.cause.startswith(_DIED):
                lost.blamed = True
            if not (lost.blamed or lost.suspects or is_outage_exit(lost.status or 0)):
                lost.blamed = True
                return (await self._crashed(lost, _AMONG_OTHERS))._replace(usage=outcome.usage)
        return outcome

    async def _attempt(self, role: str, request: str, user: User | None) -> Outcome | Process:
        """Gives the process if it was lost, and another call may be to blame."""
        process = self._processes.get(role)
        if process is None or process.status is not None:
            process = await self._process(role)
        process.callers += 1
        tape = CURRENT_TAPE.get(self._runtime.outside)
        if tape.position and tape is not self._runtime.outside:
            tape.rewind(0)
        try:
            if user is None:
                reply = await process.ask(request, self._timeout, tape)
            else:
                reply = await self._converse(process, request, user, tape)
            if reply:
                return _outcome(reply)
            if self._processes.get(role) is process:
                del self._processes[role]
            only_call = role == "alone" or process.unanswered == 1
            if process.status is not None:
                return await self._crashed(process) if only_call else process
            if only_call or await process.ask('"ping":true', _PING_SECONDS):
                return self._timed_out()
            process.kill()  # One call has blocked the event loop or the GIL, and so all the others.
            return process
        finally:
            process.callers -= 1
            if not process.callers and self._processes.get(role) is not process:
                process.kill()

    async def _converse(
        self, process: Process, request: str, user: User, tape: Tape
    ) -> Reply | None:
        """The system's clock stands still while the simulated user thinks."""
        user.restart()
        seconds, request_id = self._timeout, None
        while True:
            started = trio.current_time()
            reply = await process.ask(request, seconds, tape, request_id)
            if reply is None or "ask" not in reply:
                return reply
            seconds, request_id = seconds - (trio.current_time() - started), reply["id"]
            said = await (
                user.opening() if reply["ask"] == "opening" else user.reply(reply["answer"])
            )
            request = compact({"said": said, "failed": user.failure is not None})[1:-1]

    async def _process(self, role: str) -> Process:
        async with self._starting:
            if (process := self._processes.get(role)) is None or process.status is not None:
                process = self._processes[role] = await self._start()
        return process

    async def _start(self) -> Process:
        launch, runtime = self._launch, self._runtime
        if child := runtime.take_started():
            has_settings = True
        elif runtime.standby:
            child, has_settings = runtime.standby.take(launch)
        else:
            child, has_settings = launch.start(runtime.groups), False
        process = Process(child, self._workspace, runtime, self._replay)
        message = '"resume":true' if has_settings else compact(launch.settings)[1:-1]
        reply = await process.ask(message, _IMPORT_SECONDS)
        if reply is None or "failure" in reply:
            hung = reply is None and process.status is None
            await process.finish(0)
            raise self._import_error(process, reply, hung)
        if "timeout_s" not in self._section and reply["value"].get("timeout_s"):
            self._timeout = reply["value"]["timeout_s"]
        return process

    def _import_error(self, process: Process, reply: Reply | None, hung: bool) -> ConfigError:
        workspace = self._workspace
        if reply is not None:
            cause, detail = reply["failure"]["cause"], reply["failure"].get("detail", "")
        elif hung:
            cause, detail = f"it took over {_IMPORT_SECONDS} s", ""
        else:
            cause, detail = f"its process {describe_exit(process.status or 0)}", ""
        advice = "Fix that and run again."
        if cause.startswith("ModuleNotFoundError"):
            advice = (
                f"oloproof looked in python_path [{', '.join(workspace.python_path)}], with "
                f"{workspace.python}. Set `python_path` or `python` if either is wrong."
            )
        lines = [*(detail.rstrip().split("\n") if "\n" in detail.rstrip() else ()), advice]
        message = f"cannot import {self._options.callable}: {cause}"
        mask = workspace.secrets.mask
        return self._section.error("callable", mask(message), mask("\n    ".join(lines)))

    def _timed_out(self) -> Outcome:
        cause = f"timed out after {self._timeout:g} s"
        hint = "Raise `timeout_s` if it needs longer."
        return Outcome(failure=Failure(cause, hint=hint, timed_out=True))

    async def _crashed(self, process: Process, remark: str = "") -> Outcome:
        await process.quiet()
        status = process.status or 0
        cause = f"{_DIED} {describe_exit(status)}"
        hint = f"{remark}Look for os._exit, a crash in native code, or too little memory."
        failure = Failure(cause, process.last_words, hint, transient=is_outage_exit(status))
        if not failure.is_outage:  # What it had read since its last reply died with it.
            process.prefix = self._runtime.record(process.prefix, [Read("died", "", "")])
        return Outcome(failure=failure, prefix=process.prefix)


def _outcome(reply: Reply) -> Outcome:
    return Outcome(
        reply.get("value"),
        Failure(**reply["failure"]) if "failure" in reply else None,
        "",
        reply.get("artifacts"),
        reply["ms"],
        tuple(Usage(*each) for each in reply["usage"]) if "usage" in reply else (),
        reply["prefix"],
        observed=Observed(is_partial=True) if "partial" in reply else None,
    )
