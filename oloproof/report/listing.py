"""`runs`: what is stored."""

from collections.abc import Mapping, Sequence

from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run
from oloproof.core.values import count
from oloproof.report import figures
from oloproof.report.screen import Screen, one_line
from oloproof.store.comparisons import StoredComparison


def show_listing(
    screen: Screen,
    runs: Sequence[Run],
    changes: Mapping[str, str],
    total: int,
    comparisons: Sequence[StoredComparison],
    experiments: Sequence[Experiment],
) -> None:
    """Plain lines rather than a table, which would fold an id on a narrow terminal."""
    if not runs:
        screen.line("There are no runs yet. Make one with `oloproof run`.")
    for run in runs:
        system = " ".join(
            filter(None, (run.system, run.system_version, run.variant, run.baseline_ref))
        )
        about = " · ".join(filter(None, (system, changes.get(run.id))))
        outcome = f"{figures.status(run):<18}  {run.release_action or '-':<5}"
        screen.line(f"{run.id}  {_when(run.started_at)}  {outcome}  {one_line(about)}")
    if total > len(runs):
        screen.line(f"and {total - len(runs):,} older runs; --limit shows more.", "dim")
    for each in comparisons:
        sides = f"{each.candidate[-8:]} against {each.baseline[-8:]}"
        screen.line(f"{each.id}  {_when(each.created_at)}  {sides}  {each.release_action or '-'}")
    for experiment in experiments:
        outcome = (
            count(len(experiment.alerts), "alert") if experiment.is_decided else "not finished"
        )
        facts = f"{count(len(experiment.runs), 'variant')}, {outcome}"
        screen.line(f"{experiment.id}  {_when(experiment.created_at)}  {facts}")


def _when(timestamp: str) -> str:
    return timestamp[:16] + "Z"
