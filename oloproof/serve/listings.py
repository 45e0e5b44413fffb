"""The stored runs, comparisons and experiments that the dashboard lists."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run, RunStatus
from oloproof.core.values import count
from oloproof.jobs.changes import what_was_new
from oloproof.jobs.project import Project
from oloproof.store.comparisons import StoredComparison

_LISTED = 100


class Listed(NamedTuple):
    """What the Runs page shows."""

    runs: list[Run]
    changes: dict[str, str]  # By run, what was new in it.
    has_more: bool
    comparisons: list[StoredComparison]


class Tried(NamedTuple):
    """An offline experiment. Only if it `is_sound` does having no alert mean anything."""

    record: Experiment
    dataset: str
    status: str
    is_sound: bool


def list_runs(config: Path, search: str) -> Listed:
    """The newest of those in which each word of the search is found."""
    words = search.casefold().split()

    def matches(*facts: str | None) -> bool:
        text = " ".join(filter(None, facts)).casefold()
        return all(word in text for word in words)

    with Project(config) as project:
        found = (run for run in project.runs() if matches(*_searched(run)))
        runs = [*islice(found, _LISTED + 1)]
        found_ids = {run.id for run in runs}
        comparisons = [
            each
            for each in project.comparisons()
            if matches(each.id, each.candidate, each.baseline, each.created_at, each.release_action)
            or each.candidate in found_ids
        ]
        # What was new in a run is known only beside the run before it.
        changes = what_was_new(project.evidence, [*islice(project.runs(), _LISTED)])
        return Listed(runs[:_LISTED], changes, len(runs) > _LISTED, comparisons[:_LISTED])


def list_offline(config: Path) -> tuple[list[Run], list[Tried]]:
    """The runs that could be a baseline, and the experiments."""
    with Project(config) as project:
        runs = [run for run in islice(project.runs(), _LISTED) if run.complete]
        return runs, [_tried(project, each) for each in project.experiments()[:_LISTED]]


def _searched(run: Run) -> tuple[str | None, ...]:
    names = (run.id, run.system, run.system_version, run.variant, run.baseline_ref, run.commit)
    return *names, run.dataset, run.started_at, run.release_action, run.status, run.completeness


def _tried(project: Project, record: Experiment) -> Tried:
    runs = [project.run(each) for each in record.runs.values()]
    statuses = {run.status for run in runs}
    if RunStatus.RUNNING in statuses:
        status = "building"
    elif not record.is_decided:
        status = "cut off"
    elif not all(run.complete for run in runs):
        status = "cancelled" if RunStatus.CANCELLED in statuses else "stopped by an error"
    elif errors := sum(group.cases for run in runs for group in run.errors):
        status = count(errors, "error")
    else:
        status = "finished"
    return Tried(record, record.dataset or runs[0].dataset or "", status, status == "finished")
