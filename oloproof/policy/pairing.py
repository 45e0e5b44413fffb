"""Two runs, case beside case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from oloproof.core.records import Case, Status
from oloproof.core.runs import Metric, MetricKind, Run
from oloproof.expr import Expression
from oloproof.policy.measurement import Measurement, Query, spanning
from oloproof.policy.observations import Observation, Records, Values, aligned, selects
from oloproof.policy.units import Unit, Units, case_unit
from oloproof.stats.betting import BOUNDED_DIFFERENCE, chance_mean_at_most, mean_interval, mean_of
from oloproof.stats.interval import Interval
from oloproof.stats.paired import DIRICHLET, chance_at_most, paired_interval


class Difference(NamedTuple):
    """Candidate minus baseline. `down` and `up` are the cases that moved, the furthest first."""

    measurement: Measurement
    down: list[str]
    up: list[str]
    unchanged: bool  # Both sides of every pair are the very same stored result.


class Paired(NamedTuple):
    differences: dict[Query, Difference]
    left_out: dict[str, int]  # By reason.

    def to_json(self) -> Any:
        return [[*self.differences.items()], self.left_out]

    @classmethod
    def from_json(cls, data: Any) -> Paired:
        differences = {
            Query(*query): Difference(Measurement.from_json(found), *rest)
            for query, (found, *rest) in data[0]
        }
        return cls(differences, data[1])


class PairTally:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.span = (metric.high or 0) - metric.low
        self.units = Units()
        self.counts: Counter[str] = Counter()
        self._moved: list[tuple[float, str]] = []

    def add(self, case: Case, now: Values | None, before: Values | None, same: bool) -> None:
        counts, metric = self.counts, self.metric
        if now is None or before is None:
            counts["excluded"] += 1
            return
        counts["missing" if None in now or None in before else "observed"] += 1
        counts["replicated"] += len(now) > 1 or len(before) > 1
        counts["rebuilt"] += not (same and now == before)
        new, old = (case_unit(side, metric.low, metric.low + self.span) for side in (now, before))
        if new.seen is None or old.seen is None:
            self.units.add(Unit(-self.span, self.span, None), case.group_id)
        else:
            change = new.seen - old.seen
            self.units.add(Unit(new.low - old.high, new.high - old.low, change), case.group_id)
            if change:
                self._moved.append((change, case.id))
        if metric.kind == MetricKind.RATE:
            self._count_turn("lost", before, now)
            self._count_turn("gained", now, before)

    @property
    def trinomial(self) -> bool:
        """Whether each unit is one pair of verdicts."""
        plain = not (self.counts["replicated"] or self.units.pooled)
        return self.metric.kind == MetricKind.RATE and plain

    def measure(self, confidence: float, method: str, remote: bool) -> Difference:
        counts = self.counts
        lows, highs, seen = self.units.weights()

        def bound(values: Counter[float]) -> Interval:
            if self.trinomial and method == DIRICHLET:
                return paired_interval(values[1], values[-1], values[0], 0, confidence)
            return mean_interval(values, -self.span, self.span, confidence, BOUNDED_DIFFERENCE)

        if_low = bound(lows)
        if_high = bound(highs) if counts["missing"] else if_low
        measurement = Measurement(
            spanning(mean_of(seen), if_low, if_high),
            if_low,
            if_high,
            counts["observed"],
            counts["missing"],
            counts["excluded"],
            lows.total(),
            failed=counts["lost"],
            could_fail=counts["could be lost"],
            passed=counts["gained"],
            could_pass=counts["could be gained"],
        )
        moved = sorted(self._moved, key=lambda move: -abs(move[0]))
        return Difference(
            measurement,
            [case_id for change, case_id in moved if change < 0],
            [case_id for change, case_id in moved if change > 0],
            not remote and not counts["rebuilt"],
        )

    def estimate(self) -> float | None:
        return mean_of(self.units.weights()[2])

    def chance_of_drop_at_most(self, drop: float) -> float:
        """A one-sided p-value, for which each missing pair is a gain."""
        drops = Counter({-value: n for value, n in self.units.weights()[1].items()})
        if self.trinomial:
            return max(0, chance_at_most(drop, drops[1], drops[-1], drops[0]))
        return chance_mean_at_most(drop, drops, -self.span, self.span)

    def _count_turn(self, name: str, passing: Values, failing: Values) -> None:
        """A case has passed only if every replicate did."""
        if False in passing:
            return
        if None not in passing and False in failing:
            self.counts[name] += 1
        elif False in failing or None in failing:
            self.counts[f"could be {name}"] += 1


def pair(
    candidate: Run,
    baseline: Run,
    records: Records,
    queries: Sequence[Query],
    confidence: float,
    method: str,
) -> Paired:
    tallies, left_out = count_pairs(candidate, baseline, records, queries)
    remote = candidate.remote or baseline.remote
    differences = {q: tally.measure(confidence, method, remote) for q, tally in tallies.items()}
    return Paired(differences, left_out)


def count_pairs(
    candidate: Run, baseline: Run, records: Records, queries: Sequence[Query]
) -> tuple[dict[Query, PairTally], dict[str, int]]:
    named = {query.metric for query in queries}
    metrics = {metric.name: metric for metric in candidate.metrics if metric.name in named}
    tallies = {query: PairTally(metrics[query.metric]) for query in queries}
    wheres = {query: Expression(query.where) for query in queries if query.where}
    left_out: Counter[str] = Counter()
    for new, old in aligned((candidate, baseline), records):
        if new is None or old is None:
            left_out[f"only in the {'baseline' if new is None else 'candidate'}"] += 1
        elif (case := new.case).question != old.case.question:
            part = "input" if case.input_digest != old.case.input_digest else "expected"
            left_out[f"with another {part}"] += 1
        else:
            same = None not in (results := _results(old)) and results == _results(new)
            for query, tally in tallies.items():
                now = new.values(tally.metric) if selects(wheres.get(query), case) else None
                tally.add(case, now, old.values(tally.metric), same)
    return tallies, dict(left_out)


def _results(observation: Observation) -> list[int | None]:
    return [c.result if c.status == Status.OK else None for c in observation.executions()]
