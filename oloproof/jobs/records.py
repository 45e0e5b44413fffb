"""Opening a stored record again, with its runs' answers side by side."""

from pathlib import Path

from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run
from oloproof.experiments.ranking import Ranking
from oloproof.jobs.experimenting import ranking_of
from oloproof.jobs.project import Project
from oloproof.jobs.redeciding import (
    decide_to_show,
    gate_of_run,
    gate_run,
    is_joint,
    reopen,
    with_first_decision,
)
from oloproof.jobs.side_by_side import SideBySideRuns
from oloproof.policy.assessment import Assessment
from oloproof.policy.blame import lower_is_better
from oloproof.store.comparisons import StoredComparison


def experiment_sides(
    project: Project, ranking: Ranking, criterion: str | None = None
) -> SideBySideRuns:
    runs = {entry.variant: entry.run for entry in ranking.entries}
    baseline = ranking.experiment.baseline
    return SideBySideRuns(
        project.evidence,
        runs if baseline in runs else runs | {baseline: project.run(baseline)},
        baseline,
        criterion,
        tests_baseline=baseline in runs,
    )


def reopen_any(
    project: Project, name: str, policy: Path | None
) -> tuple[Assessment | Ranking, SideBySideRuns]:
    record = project.record(name)
    if isinstance(record, Experiment):
        ranking = ranking_of(project, record)
        return ranking, experiment_sides(project, ranking)
    assessment, sides = _decided_today(project, record, policy)
    return with_first_decision(assessment, record.release_action), sides


def _decided_today(
    project: Project, record: Run | StoredComparison, policy: Path | None
) -> tuple[Assessment, SideBySideRuns]:
    """Decide a record again. After `run --baseline`, either id gives the whole of that gate."""
    run = record if isinstance(record, Run) else project.run(record.candidate)
    if isinstance(record, StoredComparison) and (policy or not is_joint(record, run)):
        assessment = reopen(project, record, policy)
    elif policy is not None:
        assessment = gate_run(project, run.id, policy)
    else:
        assessment = decide_to_show(project, gate_of_run(project, run))
    held_down = lower_is_better(assessment)
    if assessment.comparison is None:
        return assessment, SideBySideRuns(project.evidence, {run.system: run}, held_down=held_down)
    runs = {"baseline": assessment.comparison.baseline, "candidate": run}
    return assessment, SideBySideRuns(project.evidence, runs, "baseline", held_down=held_down)
