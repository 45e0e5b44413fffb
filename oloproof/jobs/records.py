"""Opening a stored record again, with its runs' answers side by side."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from oloproof.core.details import SideBySide, went_wrong
from oloproof.core.experiments import Experiment
from oloproof.core.runs import MetricKind, Run
from oloproof.errors import ConfigError, UsageError, closest
from oloproof.experiments.ranking import Ranking
from oloproof.jobs.assessing import assess
from oloproof.jobs.deciding import gate_run, reopen
from oloproof.jobs.experimenting import ranking_of
from oloproof.jobs.inspection import details_of
from oloproof.jobs.project import Project
from oloproof.policy.assessment import Assessment
from oloproof.policy.observations import Observation, observations
from oloproof.store.evidence import Evidence

_NOISE = 0.1  # A score that falls by less than this share of its range has not regressed.


class Sides:
    """Several runs by name. Outputs are read only for the cases that are asked for."""

    def __init__(
        self, evidence: Evidence, runs: Mapping[str, Run], baseline: str | None = None
    ) -> None:
        self._evidence = evidence
        self.runs = runs
        self.baseline = baseline
        self._cases: dict[str, dict[str, Observation]] = {}
        for side, run in runs.items():
            for observation in observations(run, evidence):
                self._cases.setdefault(observation.case.id, {})[side] = observation
        self.total = len(self._cases)

    def named(self, case_id: str) -> SideBySide:
        if case_id not in self._cases:
            near = closest(case_id, [*self._cases][:5000])
            raise UsageError(
                f"there is no case '{case_id}'. "
                f"{f'Did you mean {near!r}?' if near else 'Leave out --case to list them.'}"
            )
        found, answers = self._cases[case_id], {}
        for side, observation in found.items():
            details = [*details_of(self._evidence, observation)]
            wrong = (
                d
                for d in details
                if any(went_wrong(s.cell) for s in (d.execution, *d.judgments.values()))
            )
            answers[side] = next(wrong, details[0])
        newest = next(
            (o for side, o in found.items() if side != self.baseline), next(iter(found.values()))
        )
        return SideBySide(newest.case, answers, self._regressed(found))

    def worst_first(self, failures_only: bool = False) -> Iterator[SideBySide]:
        """Regressions, then failures, then the rest."""
        ranks = {
            i: 0 if self._regressed(found) else 1 if _failed(found) else 2
            for i, found in self._cases.items()
        }
        return (
            self.named(i)
            for i in sorted(ranks, key=ranks.__getitem__)
            if ranks[i] < 2 or not failures_only
        )

    def _regressed(self, found: Mapping[str, Observation]) -> frozenset[str]:
        before = found.get(self.baseline or "")
        if before is None:
            return frozenset()
        earlier = {metric.identity: metric for metric in self.runs[self.baseline or ""].metrics}
        sides = set()
        for side, now in found.items():
            for metric in (
                self.runs[side].metrics if now.case.question == before.case.question else ()
            ):
                if metric.kind != MetricKind.QUANTILE and metric.identity in earlier:
                    sign = -1 if metric.lower_is_better else 1
                    new, old = (
                        _score(now.values(metric), sign),
                        _score(before.values(earlier[metric.identity]), sign),
                    )
                    noise = (
                        0
                        if metric.kind == MetricKind.RATE
                        else _NOISE * ((metric.high or 0) - metric.low)
                    )
                    if new is not None and old is not None and new < old - noise:
                        sides.add(side)
        return frozenset(sides)


def _score(values: list[float | None] | None, sign: int) -> float | None:
    return (
        None
        if values is None
        else sum(float("-inf") if v is None else sign * v for v in values) / len(values)
    )


def _failed(found: Mapping[str, Observation]) -> bool:
    return any(
        went_wrong(cell)
        for each in found.values()
        for cells in (each.executions(), *map(each.judgments, each.chunk.judgments))
        for cell in cells
    )


def experiment_sides(project: Project, ranking: Ranking) -> Sides:
    runs, baseline = (
        {entry.variant: entry.run for entry in ranking.entries},
        ranking.experiment.baseline,
    )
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
    assessment = assess(project, record, [])
    try:
        if policy or project.beside("release.yaml"):
            assessment = gate_run(project, record.id, policy)
    except ConfigError:
        if policy is not None:
            raise
    return assessment, Sides(project.evidence, {record.system: record})
