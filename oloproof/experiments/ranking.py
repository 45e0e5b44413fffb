"""The ranked table."""

from collections.abc import Mapping
from typing import NamedTuple

from oloproof.core.experiments import (
    COST,
    DIMENSIONS,
    JUDGED,
    OVERALL,
    SCORING_JUDGE,
    Experiment,
    Weighting,
)
from oloproof.core.metrics import MetricKind
from oloproof.core.records import Status
from oloproof.core.runs import Run, Spend
from oloproof.errors import Exit
from oloproof.experiments.alerts import CONFIDENCE, face_to_face, paired_scores
from oloproof.experiments.scores import Sheet, average, unscored_points, weighed
from oloproof.policy.observations import Records
from oloproof.stats.interval import Interval
from oloproof.stats.methods import Methods

FLOOR = 60  # Under `cost_optimized`, a variant below this in a judged dimension cannot win.
FACTS = ("cost", "latency", "errors")


class Entry(NamedTuple):
    """One variant's row in the ranking."""

    variant: str
    run: Run
    scores: dict[str, float | None]
    quality: float  # The overall score without cost efficiency.
    spend: Spend  # Of the system, cached or not.
    latency_ms: float | None
    errors: int
    below_floor: bool
    unscored: float  # The points of its overall score that a judge failed to give or withhold.
    against_baseline: Interval | None = None  # In points.
    like_the_leader: bool = False

    def figure(self, column: str) -> float | None:
        cost = self.spend.cost_usd if self.spend.priced and not self.spend.unpriced else None
        facts = {"cost": cost, "latency": self.latency_ms, "errors": self.errors}
        return self.scores[column] if column in self.scores else facts[column]


class Ranking(NamedTuple):
    """An experiment's variants, the best first."""

    experiment: Experiment
    entries: list[Entry]  # The best first.
    columns: list[str]
    unvalidated: list[str]  # The columns that rest on a model which people have not validated.
    to_label: list[str]  # The criteria whose labels would validate those.
    notes: list[str]
    errors: int  # In the variants, and in an earlier run that alerts are raised against.

    @property
    def scored(self) -> bool:
        return any(entry.scores[OVERALL] is not None for entry in self.entries)

    @property
    def finished(self) -> bool:
        return self.experiment.is_decided and all(entry.run.complete for entry in self.entries)

    @property
    def could_lead(self) -> list[str]:
        """The variants that would be first, had their missing scores been good ones."""
        best = self.entries[0].scores[OVERALL] or 0
        return [
            entry.variant
            for entry in self.entries[1:]
            if entry.unscored and (entry.scores[OVERALL] or 0) + entry.unscored > best
        ]

    @property
    def leader(self) -> str | None:
        first = self.entries[0]
        is_ahead = first.scores[OVERALL] and not (first.below_floor or self.could_lead)
        return first.variant if self.finished and is_ahead else None

    @property
    def exit_code(self) -> Exit:
        if self.finished and self.experiment.alerts:
            return Exit.FAIL
        sound = self.finished and self.scored and not self.errors
        return Exit.OK if sound else Exit.UNFINISHED


def columns_of(run: Run, weights: Mapping[str, float]) -> list[str]:
    names = [metric.name for metric in run.metrics if metric.is_average]
    dimensions = DIMENSIONS if SCORING_JUDGE in names else [d for d in DIMENSIONS if d in weights]
    return [*dict.fromkeys([*dimensions, *(name for name in names if name != SCORING_JUDGE)])]


def verdict_columns(run: Run) -> set[str]:
    return {metric.name for metric in run.metrics if metric.kind == MetricKind.RATE}


def rank(
    experiment: Experiment,
    runs: Mapping[str, Run],
    sheets: Mapping[str, Sheet],
    earlier: Sheet | None,
    records: Records,
) -> list[Entry]:
    """Rank the variants.

    `earlier` is the baseline's sheet, if that is a run from before and can be scored alike.
    """
    weights = experiment.weighting.weights
    first = next(iter(runs.values()))
    scored, columns = weighed(sheets, weights), [OVERALL, *columns_of(first, weights)]
    verdicts = len(weights) == 1 and weights.keys() <= verdict_columns(first)

    def difference(now: Sheet, before: Sheet) -> Interval:
        tally = paired_scores(now, before, OVERALL, verdicts)
        estimate, lower, upper, method = tally.measure(
            Methods(CONFIDENCE), False
        ).measurement.interval
        return Interval(estimate and 100 * estimate, 100 * (lower or 0), 100 * (upper or 0), method)

    entries = [
        _entry(name, run, scored[name], columns, experiment.weighting, records)
        for name, run in runs.items()
    ]
    entries.sort(key=lambda entry: (entry.below_floor, -(entry.scores[OVERALL] or 0)))
    leader = scored[entries[0].variant]
    for index, entry in enumerate(entries):
        own, against = scored[entry.variant], None
        if earlier is not None:
            against = difference(*face_to_face(sheets[entry.variant], earlier, weights))
        elif experiment.baseline in scored and entry.variant != experiment.baseline:
            against = difference(own, scored[experiment.baseline])
        alike = index > 0 and not entry.below_floor and (difference(own, leader).upper or 0) >= 0
        if entry.scores[OVERALL] is None:
            against = None
        entries[index] = entry._replace(against_baseline=against, like_the_leader=alike)
    return entries


def _entry(
    name: str, run: Run, sheet: Sheet, columns: list[str], weighting: Weighting, records: Records
) -> Entry:
    preset, weights = weighting
    scores = {column: average(sheet, column) for column in columns}
    if all(scores.get(column) is None for column in weights):
        scores[OVERALL] = None
    quality = {c: w for c, w in weights.items() if c != COST} or dict.fromkeys(JUDGED, 1)
    cells = [cell for chunk in map(records.chunk, run.chunks) for cell in chunk.executions]
    times = sorted(
        c.latency_ms for c in cells if c.status == Status.OK and c.latency_ms is not None
    )
    return Entry(
        name,
        run,
        scores,
        sum((scores[c] or 0) * w for c, w in quality.items()) / sum(quality.values()),
        run.spent_on(run.tested, with_saved=True),
        times[(len(times) - 1) // 2] if times else None,
        sum(group.cases for group in run.errors),
        preset == "cost_optimized" and any((scores[each] or 0) < FLOOR for each in JUDGED),
        unscored_points(sheet, weights),
    )
