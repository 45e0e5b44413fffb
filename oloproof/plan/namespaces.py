"""Says whether a step uses the namespace that an external prepare step gives it."""

from collections.abc import Collection, Iterable

from oloproof.core.records import Read
from oloproof.plan import mentions
from oloproof.plan.repository import Repository
from oloproof.plan.targets import PlannedStep


def reads_namespace(
    step: PlannedStep, reads: Iterable[Read], variable: str, others: Collection[str] = ()
) -> bool:
    """Whether a step reads the variable.

    Another process cannot be watched, so there it is enough for source code to name it.

    `others` are files that are known not to be this step's code.
    """
    reads, workspace = [*reads], step.action.workspace
    if variable in step.spec.inputs.variables or variable in " ".join(step.action.command):
        return True
    if any(read[:2] == ("namespace", variable) for read in reads):
        return True
    if not any(read.kind in ("program", "subprocess", "copied") for read in reads):
        return False
    listing = Repository(workspace, step.logs.evidence.logs).listing
    return variable in mentions.variables(
        workspace, {n: listing[n] for n in listing.keys() - others}
    )
