"""Opening a stored record again, with its runs' answers side by side."""

from pathlib import Path

from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run
from oloproof.errors import ConfigError
from oloproof.experiments.ranking import Ranking
from oloproof.jobs.assessing import assess
from oloproof.jobs.deciding import gate_run, reopen
from oloproof.jobs.experimenting import ranking_of
from oloproof.jobs.project import Project
from oloproof.jobs.sides import Sides
from oloproof.policy.assessment import Assessment


def experiment_sides(project: Project, ranking: Ranking) -> Sides:
    runs = {entry.variant: entry.run for entry in ranking.entries}
    baseline = ranking.experiment.baseline
    return Sides(
        project.evidence,
        runs if baseline in runs else runs | {baseline: project.run(baseline)},
        baseline,
    )


def reopen_any(
    project: Project, name: str, policy: Path | None
) -> tuple[Assessment | Ranking, Sides]:
    """A run is decided by today's release.yaml, if that fits it."""
    record = project.record(name)
    if isinstance(record, Experiment):
        ranking = ranking_of(project, record)
        return ranking, experiment_sides(project, ranking)
    if not isinstance(record, Run):
        runs = {
            "baseline": project.run(record.baseline),
            "candidate": project.run(record.candidate),
        }
        return reopen(project, record, policy), Sides(project.evidence, runs, "baseline")
    sides = Sides(project.evidence, {record.system: record})
    try:
        if policy or project.beside("release.yaml"):
            return gate_run(project, record.id, policy), sides
    except ConfigError:
        if policy is not None:
            raise
    return assess(project, record, []), sides
