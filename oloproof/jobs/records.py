"""Opening a stored record again, with its runs' answers side by side."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run
from oloproof.errors import ConfigError, UsageError
from oloproof.experiments.ranking import Ranking
from oloproof.jobs.assessing import assess
from oloproof.jobs.deciding import gate_run, reopen
from oloproof.jobs.experimenting import ranking_of
from oloproof.jobs.loading import policies_for
from oloproof.jobs.project import Project
from oloproof.jobs.sides import Sides
from oloproof.policy.assessment import Assessment
from oloproof.store.comparisons import StoredComparison


def experiment_sides(project: Project, ranking: Ranking, criterion: str | None = None) -> Sides:
    runs = {entry.variant: entry.run for entry in ranking.entries}
    baseline = ranking.experiment.baseline
    return Sides(
        project.evidence,
        runs if baseline in runs else runs | {baseline: project.run(baseline)},
        baseline,
        criterion,
    )


def reopen_any(
    project: Project, name: str, policy: Path | None
) -> tuple[Assessment | Ranking, Sides]:
    record = project.record(name)
    if isinstance(record, Experiment):
        ranking = ranking_of(project, record)
        return ranking, experiment_sides(project, ranking)
    assessment, sides = _decided_today(project, record, policy)
    then, decision = record.release_action, assessment.decision
    if then and then != (decision and decision.action):
        note = f"Today's rules and labels apply. When first decided, the gate was {then}."
        assessment = replace(assessment, notes=(*assessment.notes, note))
    return assessment, sides


def _decided_today(
    project: Project, record: Run | StoredComparison, policy: Path | None
) -> tuple[Assessment, Sides]:
    """A run is decided by today's release.yaml, if that fits it.

    Where one gate decided a run and its comparison, either name gives the whole of that gate.
    """
    run = record if isinstance(record, Run) else project.run(record.candidate)
    stored = project.evidence.comparisons.newest_first()
    joint = next(
        (c for c in stored if (c.candidate, c.created_at) == (run.id, run.started_at)), None
    )
    if joint and policy is None and record in (run, joint):
        with suppress(UsageError):
            return _whole_gate(project, run, joint), _pair(project, joint)
    if not isinstance(record, Run):
        return reopen(project, record, policy), _pair(project, record)
    sides = Sides(project.evidence, {run.system: run})
    try:
        if policy or project.beside("release.yaml"):
            return gate_run(project, run.id, policy), sides
    except ConfigError:
        if policy is not None:
            raise
    return assess(project, run, []), sides


def _whole_gate(project: Project, run: Run, stored: StoredComparison) -> Assessment:
    paths = [
        project.beside("release.yaml"),
        project.root / stored.policy if stored.policy else None,
    ]
    policies = policies_for(
        project, run, [*dict.fromkeys(path and path.resolve() for path in paths)]
    )
    assessment = assess(project, run, policies, project.run(stored.baseline))
    comparison = assessment.comparison and assessment.comparison._replace(id=stored.id)
    return replace(assessment, comparison=comparison)


def _pair(project: Project, stored: StoredComparison) -> Sides:
    runs = {"baseline": project.run(stored.baseline), "candidate": project.run(stored.candidate)}
    return Sides(project.evidence, runs, "baseline")
