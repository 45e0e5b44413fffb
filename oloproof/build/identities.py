"""Works out a prepare step's identity, which is a digest of its key and of what it reads."""

from oloproof.core.canonical import digest
from oloproof.core.file_state import UNTRACKED
from oloproof.core.records import Prefix, Read
from oloproof.plan.read_logs import UNCONFIRMED
from oloproof.plan.snapshot import NOTES, OF_A_CRASH
from oloproof.plan.targets import Target
from oloproof.store.database import token

MAY_SKIP = Read("incremental", "", "")
"""The entry for a step that may return early, so that what it was seen to read proves little."""

# These differ between two machines that have the same inputs.
_NOT_COUNTED = NOTES | OF_A_CRASH | {"variables", UNCONFIRMED}


def after_running(target: Target, prefix: Prefix, python: str | None) -> str:
    """The identity of a step that has just run.

    `python` is the version in the virtualenv that it made, if it made one.
    """
    reads = [*target.step.logs.reads(dict([prefix]), assumed=True)]
    unknowable = any(read.kind == "edited" for read in reads)
    return _identity(target, reads, token() if unknowable else python)


def ahead_of_running(target: Target) -> str:
    """The identity of a step that has not yet run.

    An external step needs its identity before it runs, so the worst is assumed of it.
    """
    assert target.key is not None
    if target.result is not None:
        return target.result.output_digest
    logs, command = target.step.logs, target.step.action.command
    entries = [Read("program", command[0], "")] if command else [Read("died", "", ""), MAY_SKIP]
    reads = [read for entry in entries for read in logs.assumptions.implied_by(entry, [])]
    # Its stored results are all stale, so each of their namespaces stands for other inputs.
    stored = logs.evidence.results.find([target.key.key]).get(target.key.key, [])
    taken = {result.output_digest for result in stored}
    names = (_identity(target, reads, number) for number in range(len(taken) + 1))
    return next(name for name in names if name not in taken)


def _identity(target: Target, reads: list[Read], extra: object) -> str:
    """It starts with a letter, so that it can name a table or a collection."""
    counted = {read for read in reads if read.kind not in _NOT_COUNTED and read.digest != UNTRACKED}
    salt = token() if target.forced else ""
    return "p" + digest([target.step.identity, sorted(counted), extra, salt])[:19]
