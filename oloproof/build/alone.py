"""Runs one piece of user code outside the pools: a prepare step, or a fingerprint."""

from collections.abc import Awaitable, Callable
from functools import partial

import trio

from oloproof.build.interrupts import Interrupts
from oloproof.config.workspace import Workspace
from oloproof.core.calls import Replay, ReplayPolicy
from oloproof.core.identity import hidden
from oloproof.core.posix import ProcessGroups
from oloproof.core.records import Failure, Outcome, Prefix, Read
from oloproof.errors import StepError
from oloproof.graph.actions import Action
from oloproof.providers.retry import Pacer, Retrier
from oloproof.worker.calls.tape import Tape, Unrecorded
from oloproof.worker.once import run_once
from oloproof.worker.runtime import Runtime

_LAST_LINES = 20


def run_alone(
    work: Callable[[Runtime], Awaitable[Outcome]],
    interrupts: Interrupts,
    tape: Tape,
    record: Callable[[Prefix, list[Read]], Prefix] = lambda prefix, reads: prefix,
    printed: Callable[[str], None] = lambda text: None,
) -> Outcome:
    async def main(pipes: trio.Nursery, groups: ProcessGroups) -> Outcome:
        return await work(Runtime(pipes, groups, record, printed, Retrier(Pacer(1)), tape))

    return interrupts.run(main)


def failed(what: str, cause: str, said: str, advice: str, workspace: Workspace) -> StepError:
    """The error for code that the build cannot go on without, with the last lines that it said."""
    last = workspace.secrets.mask(said).strip("\n").splitlines()[-_LAST_LINES:]
    first = workspace.secrets.mask(f"{what} failed: {cause}.")
    return StepError("\n    ".join([first, *last, advice]))


def take_fingerprint(action: Action, interrupts: Interrupts, may_pay: bool) -> str:
    """A digest of what it gave. If it fails, nothing can be known to be fresh, so that raises."""
    assert action.fingerprint is not None
    section, workspace = (
        action.fingerprint.section,
        action.fingerprint.workspace or action.workspace,
    )
    tape = Unrecorded("" if may_pay else "it calls a model, and --replay-only pays for nothing")
    work = partial(run_once, section, workspace, replay=ReplayPolicy(Replay.NONE), wants_value=True)
    outcome = run_alone(work, interrupts, tape)
    failure = outcome.failure
    if failure is None and outcome.value in (None, ""):
        failure = Failure("it gave nothing, which would never change")
    if failure is None:
        return hidden(outcome.value)
    advice = (
        "It must print or return the remote state, such as a version or a count of rows. "
        "Fix it and run again."
    )
    raise failed("the system's `fingerprint`", failure.cause, failure.detail, advice, workspace)
