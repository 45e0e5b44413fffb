"""Runs a block's function or program once, with no argument."""

from oloproof.config.document import Section
from oloproof.config.settings import CodeSettings
from oloproof.config.workspace import Workspace
from oloproof.core.calls import ReplayPolicy
from oloproof.core.posix import describe_exit
from oloproof.core.records import Failure, Outcome, Prefix, Read
from oloproof.store.database import token
from oloproof.worker.pool import Workers
from oloproof.worker.program import open_loopback, run_program
from oloproof.worker.runtime import Runtime


async def run_once(
    section: Section,
    workspace: Workspace,
    runtime: Runtime,
    replay: ReplayPolicy,
    wants_value: bool = False,
) -> Outcome:
    """If it `wants_value`, that is what the function returned or what the program printed."""
    if "command" not in section:
        workers = Workers(
            section, workspace, runtime, replay, bare=True, discards_value=not wants_value
        )
        async with workers.running():
            return await workers.call("", None)
    options = CodeSettings(section)
    command, seconds = [*map(workspace.relocated_text, options.command)], options.timeout_s
    prefix = runtime.record(Prefix(token(), 0), [Read("program", options.command[0], "")])
    try:
        async with open_loopback(replay, workspace) as loopback:
            ran = await run_program(
                command, b"", seconds, workspace, runtime, loopback, wants_value
            )
    except (OSError, ValueError):
        hint = "Give the program and each argument as an item of their own; there is no shell."
        raise section.error("command", f"there is no program '{command[0]}' to run", hint) from None
    failure = None
    if ran.status is None:
        cause = "it wrote too much" if ran.overflowed else f"it timed out after {seconds:g} s"
        failure = Failure(cause, ran.stderr)
    elif ran.status:
        failure = Failure(f"it {describe_exit(ran.status)}", ran.stderr)
    return Outcome(ran.stdout.strip(), failure, ran.stderr, None, ran.latency_ms, prefix=prefix)
