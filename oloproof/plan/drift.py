"""Looks again, at the end of a build, at everything that its results rest on."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from oloproof.core.file_state import ABSENT
from oloproof.plan.assumptions import OPAQUE
from oloproof.plan.causes import describe_change, summarise
from oloproof.plan.coverage import rewritten_warning
from oloproof.plan.plan import Plan
from oloproof.plan.read_logs import ReadLogLengths, ReadLogs
from oloproof.plan.snapshot import PATHS, Snapshot


class Drift(NamedTuple):
    """What changed while a build ran."""

    changes: list[str]  # Inputs that changed under the build, so that its answers may be mixed.
    declared: list[str]  # The files among those that `inputs` names.
    warnings: list[str]


def drift(plan: Plan, traces: Mapping[str, ReadLogLengths], code_ran: bool) -> Drift:
    """Find what changed during a build.

    Unless user `code_ran` in this build, no change to a file can be the build's own doing.
    """
    written = {name for step in plan.columns for name in step.logs.rewritten}
    found = Drift([], [], [])
    for step in plan.columns:
        own = step.logs
        found.declared.extend(n for n in own.declared.touched(thorough=True) if n not in written)
        check_reads(own, traces[step.name], written, code_ran, found)
    for target in plan.preparation.targets.values() if code_ran else ():
        target.step.logs.assumptions.conclude()  # What the cases wrote is no input of these.
    for workspace in dict.fromkeys(step.action.workspace for step in plan.columns):
        found.changes.extend(f"{workspace.name_of(p)} changed" for p in workspace.rewritten_texts())
    found.changes[:0] = [f"{name} changed" for name in found.declared]
    return found


def check_reads(
    own: ReadLogs, reach: ReadLogLengths, written: Container[str], code_ran: bool, found: Drift
) -> None:
    """Add to `found` what has changed among one step's reads. `written` is by the build's code."""
    snapshot, reads = Snapshot(own.workspace), dict.fromkeys(own.reads(reach))
    opaque = any(read.kind in OPAQUE for read in reads)
    for read in reads:
        if snapshot.is_current(read):
            continue
        if read.kind in PATHS and snapshot.is_systems_exclusion(read.name):
            continue
        if read.digest == ABSENT and read.name in own.creations.accepted:
            continue
        if read.name in written:
            if read.kind != "probe" and read.digest != ABSENT:
                found.warnings.append(rewritten_warning(read.name))
        elif not (opaque and read.kind == "probe"):  # Its unseen half may have made the file.
            found.changes.append(describe_change(read, snapshot.digest(read.kind, read.name)))
    if code_ran and (edited := own.conclude(reach)):
        found.warnings.append(
            f"{summarise(edited)} changed during the build, so the next run builds these "
            "cases again. If your code writes there itself, leave it out with "
            f'`inputs: ["!{edited[0]}"]`.'
        )
