"""How a stored run differs from what `oloproof run` would build today. No user code is run."""

from collections.abc import Iterator

from oloproof.core.records import Prefix
from oloproof.core.runs import SYSTEM, Run
from oloproof.errors import OloproofError
from oloproof.jobs.loading import Choice, load
from oloproof.jobs.project import Project
from oloproof.plan.causes import describe_change, differences, summarise
from oloproof.plan.plan import FINGERPRINT, Plan
from oloproof.plan.selection import Selection


def staleness_notes(project: Project, run: Run) -> Iterator[str]:
    """Notes on why a decision about `run` may not be one about today's suite."""
    if run.dataset is not None:
        yield f"This run is of the dataset `{run.dataset}`, not the suite's default one."
    if run.config != project.config.name:
        yield f"This run is of the suite {run.config}, not {project.config.name}."
    elif run.baseline_ref is not None:
        yield f"This run was built from {run.baseline_ref}, not from the working tree."
    else:
        try:
            changes = _changes_since(project, run)
        except (OloproofError, OSError):
            yield (
                "Today's suite cannot be loaded, so this run may be out of date. "
                "`oloproof check` says why."
            )
            return
        if changes:
            yield f"Since this run: {summarise(changes)}. `oloproof run` decides today's suite."


def _changes_since(project: Project, run: Run) -> list[str]:
    loaded = load(project, [], Choice(dataset=run.dataset, variant=run.variant, needs_system=False))
    suite, evidence = loaded.suite, project.evidence
    # Asking for the remote state would run user code, so it is taken to be as it was.
    stored = [*evidence.holds("identities", [run.identities[SYSTEM]])]
    fingerprint = evidence.identity(stored[0]).get(FINGERPRINT) if stored else None
    plan = Plan(suite, loaded.dataset, evidence, Selection(suite), fingerprint=fingerprint)
    changes = []
    for name, step in plan.steps.items():
        if (identity := run.identities.get(name)) is None:
            changes.append(f"the evaluator `{name}` was added")
        elif identity != step.identity and name != SYSTEM:
            changes.append(f"the evaluator `{name}` changed")
        elif identity != step.identity and stored:
            changes += differences(step.parts, evidence.identity(identity), suite.system.labels)
        elif identity != step.identity:  # `clean` drops the identity of a run with no result.
            changes.append("the system changed")
        traces = plan.traces[name]
        changes += [
            describe_change(*change)
            for trace, length in run.traces.get(name, {}).items()
            for change in traces.changes(Prefix(trace, length))
        ]
    if loaded.dataset.digests != run.blocks:
        changes.append(f"{suite.source.path.name} changed")
    if suite.replicates != run.replicates:
        changes.append("replicates changed")
    return changes
