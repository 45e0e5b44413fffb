"""Calls a user's program once for each target: JSON in on stdin, and its result on stdout."""

import re
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import SystemSettings
from oloproof.config.workspace import Workspace
from oloproof.core.calls import ReplayPolicy
from oloproof.core.canonical import compact
from oloproof.core.posix import describe_exit
from oloproof.core.records import Failure, Outcome, Prefix, Read
from oloproof.core.values import ABSENT, brief, parse_json
from oloproof.store.database import token
from oloproof.worker.calls.tape import CURRENT_TAPE
from oloproof.worker.child.outages import TRY_AGAIN, is_outage_exit
from oloproof.worker.program import MAX_OUTPUT_BYTES, Ran, open_loopback, run_program
from oloproof.worker.runtime import Runtime

_ERROR_LINE = re.compile(r"[\w.]*(Error|Exception|panic)\b.*: ")


@asynccontextmanager
async def open_command(
    section: Section,
    command: list[str],
    workspace: Workspace,
    runtime: Runtime,
    replay: ReplayPolicy,
) -> AsyncIterator[Callable[[Any], Awaitable[Outcome]]]:
    """Gives the function that runs it with an argument. `command` is the block's, as relocated."""
    options = SystemSettings(section)
    program = options.command[0]
    wanted = workspace.root / program if "/" in program else program
    if "\0" in "".join(command) or not shutil.which(wanted, path=workspace.environ.get("PATH")):
        hint = "Give the program and each argument as an item of their own; there is no shell."
        raise section.error("command", f"there is no program '{program}' to run", hint)
    # Its log says only that it is a program. What it may have read is assumed from that.
    prefix = runtime.record(Prefix(token(), 0), [Read("program", program, "")])

    async def call(argument: Any) -> Outcome:
        start, given = (tape := CURRENT_TAPE.get()).position, f"{compact(argument)}\n".encode()

        async def attempt() -> Outcome:
            if tape.position > start:
                tape.rewind(start)
            try:
                seconds = options.timeout_s
                ran = await run_program(command, given, seconds, workspace, runtime, loopback)
            except OSError as error:
                cause = f"the command could not start: {error.strerror}"
                hint = "Check the program, and its #! line."
                return Outcome(failure=Failure(cause, hint=hint, transient=True))
            return _outcome(ran, options)

        return (await runtime.retrier.call(attempt))._replace(prefix=prefix)

    async with open_loopback(replay, workspace) as loopback:
        yield call


def _outcome(ran: Ran, options: SystemSettings) -> Outcome:
    output, failure = ran.stdout if options.output == "text" else parse_json(ran.stdout), None
    if ran.overflowed:
        cause = f"the command wrote over {MAX_OUTPUT_BYTES // 1_000_000} MB"
        failure = Failure(cause, hint="Have it write less.")
    elif ran.status is None:
        cause, hint = (
            f"timed out after {options.timeout_s:g} s",
            "Raise `timeout_s` if it needs longer.",
        )
        failure = Failure(cause, ran.stderr, hint, timed_out=True)
    elif ran.status:
        again = ran.status == TRY_AGAIN
        cause = f"the command {describe_exit(ran.status)}"
        killed = is_outage_exit(ran.status)
        hint = "" if killed else _crash_hint(ran.stderr)
        failure = Failure(cause, ran.stderr, hint, retryable=again, down=again, transient=killed)
    elif output is ABSENT:
        hint = "Write one JSON value to stdout, and logs to stderr."
        if options.output:
            hint += " Or set `output: text`."
        failure = Failure("the command's output is not JSON", ran.stdout, hint)
    return Outcome(None if failure else output, failure, latency_ms=ran.latency_ms)


def _crash_hint(stderr: str) -> str:
    """Runtimes print a stack around the line that says what went wrong, so that line is sought."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    telling = [line for line in lines if _ERROR_LINE.match(line)] or lines
    said = f"It said: {brief(telling[-1], 300)}. " if telling else ""
    return f"{said}If a service was down, have the program exit 75, and it is tried again."
