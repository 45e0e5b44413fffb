"""Runs a system's `fingerprint`, which reports the state of something remote."""

import trio

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.identity import hidden
from oloproof.core.posix import ProcessGroups, describe_exit
from oloproof.core.records import Failure, Outcome
from oloproof.errors import OloproofError, first_of
from oloproof.providers.retry import Pacer, Retrier
from oloproof.worker.pool import Workers
from oloproof.worker.program import run_program
from oloproof.worker.runtime import Runtime

_LAST_LINES = 8


def take_fingerprint(section: Section, workspace: Workspace) -> str:
    """A digest of what it gave. If it fails, nothing can be known to be fresh, so that raises."""
    groups = ProcessGroups()
    try:
        outcome = trio.run(_run, section, workspace, groups)
    except BaseExceptionGroup as group:
        raise first_of(group) from None
    finally:
        groups.close()
    failure = outcome.failure
    if failure is None and outcome.value in (None, ""):
        failure = Failure("it gave nothing, which would never change")
    if failure is not None:
        lines = [
            f"the system's `fingerprint` failed: {failure.cause}.",
            *failure.detail.splitlines()[-_LAST_LINES:],
            "It must print or return the remote state, such as a version or a count of rows. "
            "Mend it and run again.",
        ]
        raise OloproofError(workspace.secrets.mask("\n    ".join(lines)))
    return hidden(outcome.value)


async def _run(section: Section, workspace: Workspace, groups: ProcessGroups) -> Outcome:
    async with trio.open_nursery() as pipes:
        # What it reads is no input, and what it prints is not shown.
        runtime = Runtime(
            pipes, groups, lambda at, _: at, lambda _: None, Retrier(Pacer(1)), lambda _: None
        )
        if "command" in section:
            outcome = await _run_command(section, workspace, runtime)
        else:
            workers = Workers(section, workspace, runtime, bare=True)
            async with workers.running():
                outcome = await workers.call("", None)
        pipes.cancel_scope.cancel()
    return outcome


async def _run_command(section: Section, workspace: Workspace, runtime: Runtime) -> Outcome:
    command, seconds = [*map(workspace.relocated_text, section["command"])], section["timeout_s"]
    try:
        ran = await run_program(command, b"", seconds, workspace, runtime)
    except (OSError, ValueError):
        hint = "Give the program and each argument as an item of their own; there is no shell."
        raise section.error("command", f"there is no program '{command[0]}' to run", hint) from None
    if ran.status is None:
        cause = "it wrote too much" if ran.overflowed else f"it timed out after {seconds:g} s"
        return Outcome(failure=Failure(cause, ran.stderr))
    if ran.status:
        return Outcome(failure=Failure(f"it {describe_exit(ran.status)}", ran.stderr))
    return Outcome(ran.stdout.strip())
