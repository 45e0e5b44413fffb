"""A program in any language: the input on stdin, the output on stdout."""

import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from oloproof.core.calls import Replay
from oloproof.core.canonical import compact
from oloproof.core.posix import describe_exit
from oloproof.core.records import Case, Failure, Outcome, Prefix, Read
from oloproof.core.values import ABSENT, brief, parse_json
from oloproof.store.database import token
from oloproof.systems.driven import Ask, DrivenSystem
from oloproof.worker.calls.tape import CURRENT_TAPE
from oloproof.worker.child.outages import TRY_AGAIN, is_outage_exit
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.worker.calls.loopback import Loopback

_ERROR_LINE = re.compile(r"[\w.]*(Error|Exception|panic)\b.*: ")


class CommandSystem(DrivenSystem):
    runs_code = True

    @property
    def is_observed(self) -> bool:
        return self.replay.mode == Replay.ALL

    @property
    def command(self) -> list[str]:
        """In a baseline, each path into the working tree leads to the copy instead."""
        return [self.workspace.relocated_text(word) for word in self.options.command]

    @asynccontextmanager
    async def open(self, runtime: Runtime) -> AsyncIterator[Ask]:
        from oloproof.worker.program import open_loopback

        program, command = self.options.command[0], self.command
        wanted = self.workspace.root / program if "/" in program else program
        if "\0" in "".join(command) or not shutil.which(
            wanted, path=self.workspace.environ.get("PATH")
        ):
            hint = "Give the program and each argument as an item of their own; there is no shell."
            raise self.section.error("command", f"there is no program '{program}' to run", hint)
        # Its log says only that it is a program. What it may have read is assumed from that.
        prefix = runtime.record(Prefix(token(), 0), [Read("program", program, "")])

        async def call(case: Case, turn: dict[str, Any]) -> Outcome:
            given = turn | {"input": case.input} if turn else case.input
            start = (tape := CURRENT_TAPE.get()).position

            async def attempt() -> Outcome:
                if tape.position > start:
                    tape.rewind(start)
                return await self._run(command, given, runtime, loopback)

            return (await runtime.retrier.call(attempt))._replace(prefix=prefix)

        async with open_loopback(self.replay, self.workspace) as loopback:
            yield call

    async def _run(
        self, command: list[str], argument: Any, runtime: Runtime, loopback: "Loopback | None"
    ) -> Outcome:
        from oloproof.worker.program import MAX_OUTPUT_BYTES, run_program

        seconds = self.options.timeout_s
        given = f"{compact(argument)}\n".encode()
        try:
            ran = await run_program(command, given, seconds, self.workspace, runtime, loopback)
        except OSError as error:
            cause = f"the command could not start: {error.strerror}"
            hint = "Check the program, and its #! line."
            return Outcome(failure=Failure(cause, hint=hint, transient=True))
        output, failure = (
            ran.stdout if self.options.output == "text" else parse_json(ran.stdout),
            None,
        )
        if ran.overflowed:
            cause = f"the command wrote over {MAX_OUTPUT_BYTES // 1_000_000} MB"
            failure = Failure(cause, hint="Have it write less.")
        elif ran.status is None:
            hint = "Raise `timeout_s` if it needs longer."
            failure = Failure(f"timed out after {seconds:g} s", ran.stderr, hint, timed_out=True)
        elif ran.status:
            again = ran.status == TRY_AGAIN
            cause = f"the command {describe_exit(ran.status)}"
            killed = is_outage_exit(ran.status)
            hint = "" if killed else _crash_hint(ran.stderr)
            failure = Failure(
                cause, ran.stderr, hint, retryable=again, down=again, transient=killed
            )
        elif output is ABSENT:
            hint = "Write one JSON value to stdout, and logs to stderr. Or set `output: text`."
            failure = Failure("the command's output is not JSON", ran.stdout, hint)
        return Outcome(None if failure else output, failure, latency_ms=ran.latency_ms)


def _crash_hint(stderr: str) -> str:
    """Runtimes print a stack around the line that says what went wrong, so that line is sought."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    telling = [line for line in lines if _ERROR_LINE.match(line)] or lines
    said = f"It said: {brief(telling[-1], 300)}. " if telling else ""
    return f"{said}If a service was down, have the program exit 75, and it is tried again."
