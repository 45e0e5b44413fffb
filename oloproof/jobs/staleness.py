"""How a stored run differs from what `oloproof run` would build today. No user code is run."""

from collections.abc import Iterator

from oloproof.core.records import Prefix
from oloproof.core.runs import Run
from oloproof.errors import OloproofError
from oloproof.jobs.lanes import quiet_plan
from oloproof.jobs.loading import Overrides, load
from oloproof.jobs.project import Project, is_inline
from oloproof.plan.causes import describe_change, differences, summarise
from oloproof.plan.preparation import FINGERPRINT


def staleness_notes(project: Project, run: Run) -> Iterator[str]:
    """Notes on why a decision about `run` may not be one about today's suite."""
    if run.dataset is not None:
        yield f"This run is of the dataset `{run.dataset}`, not the suite's default one."
    if is_inline(run.config):
        yield "This run was made by `oloproof.evaluate`, so it may be out of date."
    elif run.config != project.config.name:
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
    loaded = load(
        project, [], Overrides(dataset=run.dataset, variant=run.variant, needs_system=False)
    )
    suite, evidence = loaded.suite, project.evidence
    changes = []
    for name, step in quiet_plan(project, loaded).every_step.items():
        subject = step.spec.title[0].lower() + step.spec.title[1:]
        if (identity := run.identities.get(name)) is None:
            changes.append(f"{subject} was added")
        elif identity == step.identity:
            pass
        elif step.spec.under_test and evidence.existing("identities", [identity]):
            # Asking for the remote state would run user code, so it is taken to be as it was.
            before = {n: p for n, p in evidence.identity(identity).items() if n != FINGERPRINT}
            changes += differences(step.parts, before, step.action.labels)
        else:  # `clean` drops the identity of a run with no result.
            changes.append(f"{subject} changed")
        changes += [
            describe_change(*change)
            for trace, length in run.traces.get(name, {}).items()
            for change in step.logs.changes(Prefix(trace, length))
        ]
    if loaded.dataset.digests != run.blocks:
        changes.append(f"{suite.source.name} changed")
    if suite.replicates != run.replicates:
        changes.append("replicates changed")
    return changes
