"""A program in any language: the input on stdin, the output on stdout."""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from oloproof.config.workspace import Workspace, is_virtualenv, read_dotenv
from oloproof.core.canonical import compact
from oloproof.core.posix import describe_exit
from oloproof.core.records import Case, Failure, Outcome
from oloproof.core.values import ABSENT, parse_json
from oloproof.systems.driven import Ask, DrivenSystem
from oloproof.worker.interpreter import probe
from oloproof.worker.runtime import Runtime

_TRY_AGAIN = 75  # EX_TEMPFAIL


class CommandSystem(DrivenSystem):
    def inputs(self) -> list[str]:
        root = self.workspace.root
        words = [word.rpartition("=")[2] for word in self.section["command"]]
        paths = [Path(os.path.normpath(root / word)) for word in words if "\0" not in word]
        named = [
            os.path.relpath(path, root)
            for path in paths
            if os.path.isfile(path)
            and path.is_relative_to(self.workspace.repository)
            and not is_virtualenv(path.parent.parent)
        ]
        return [*super().inputs(), *named]

    def variables(self) -> list[str]:
        """Which variables a program reads cannot be seen, so all those in the .env file count."""
        workspace = self.workspace
        names = read_dotenv(workspace.env_file, False) if workspace.env_file.is_file() else {}
        return [*super().variables(), *(n for n in names if not workspace.secrets.covers(n))]

    def cautions(self, declared: bool) -> list[str]:
        caution = (
            "The system is a subprocess, so only the files named in its command are tracked. "
            "Name the rest under `inputs` or `env`, or set a `version`."
        )
        return [] if declared else [caution]

    @asynccontextmanager
    async def open(self, runtime: Runtime) -> AsyncIterator[Ask]:
        program = self.section["command"][0]
        wanted = self.workspace.root / program if "/" in program else program
        if "\0" in "".join(self.section["command"]) or not shutil.which(
            wanted, path=self.workspace.environ.get("PATH")
        ):
            hint = "Give the program and each argument as an item of their own; there is no shell."
            raise self.section.error("command", f"there is no program '{program}' to run", hint)

        command, workspace = (
            self._in_copy()
            if self.workspace.original
            else (self.section["command"], self.workspace)
        )

        async def call(case: Case, turn: dict[str, Any]) -> Outcome:
            given = turn | {"input": case.input} if turn else case.input
            return await runtime.retrier.call(lambda: self._run(command, workspace, given, runtime))

        yield call

    def _in_copy(self) -> tuple[list[str], Workspace]:
        """For a baseline: each known path into the working tree leads to the copy instead."""
        workspace = self.workspace

        def moved(word: str) -> str:
            return str(workspace.relocated(Path(word))) if os.path.isabs(word) else word

        # An editable install is on the interpreter's own path, behind anything in PYTHONPATH.
        imports = [
            f for f in probe(workspace).search_path if Path(f).is_relative_to(workspace.repository)
        ]
        paths = {
            name: [*map(moved, filter(None, workspace.environ.get(name, "").split(os.pathsep)))]
            for name in ("PATH", "NODE_PATH", "PYTHONPATH")
        }
        paths["PYTHONPATH"] += imports
        environ = workspace.environ | {name: os.pathsep.join(p) for name, p in paths.items() if p}
        return [*map(moved, self.section["command"])], replace(workspace, environ=environ)

    async def _run(
        self, command: list[str], workspace: Workspace, argument: Any, runtime: Runtime
    ) -> Outcome:
        from oloproof.worker.program import MAX_OUTPUT_BYTES, run_program

        seconds = self.section["timeout_s"]
        given = f"{compact(argument)}\n".encode()
        try:
            ran = await run_program(command, given, seconds, workspace, runtime)
        except OSError as error:
            cause = f"the command could not start: {error.strerror}"
            return Outcome(failure=Failure(cause, hint="Check the program, and its #! line."))
        output, failure = parse_json(ran.stdout), None
        if ran.overflowed:
            cause = f"the command wrote over {MAX_OUTPUT_BYTES // 1_000_000} MB"
            failure = Failure(cause, hint="Have it write less.")
        elif ran.status is None:
            hint = "Raise `timeout_s` if it needs longer."
            failure = Failure(f"timed out after {seconds:g} s", ran.stderr, hint, timed_out=True)
        elif ran.status:
            again = ran.status == _TRY_AGAIN
            cause = f"the command {describe_exit(ran.status)}"
            failure = Failure(cause, ran.stderr, retryable=again, down=again)
        elif output is ABSENT:
            hint = "Write one JSON value to stdout, and logs to stderr."
            failure = Failure("the command's output is not JSON", ran.stdout, hint)
        return Outcome(None if failure else output, failure, latency_ms=ran.latency_ms)
