"""Two runs, case beside case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from oloproof.core.records import Case, Status
from oloproof.core.runs import Metric, MetricKind, Run
from oloproof.expr import Expression, ExpressionError
from oloproof.policy.alignment import aligned, is_pair, too_few_pairs
from oloproof.policy.losses import could_be_lost, is_surely_lost
from oloproof.policy.measurement import Measurement, Query, spanning
from oloproof.policy.observations import Observation, Records, Values, selects
from oloproof.policy.units import Unit, Units, case_unit
from oloproof.stats.betting import BOUNDED_DIFFERENCE, chance_mean_at_most, mean_interval, mean_of
from oloproof.stats.interval import Interval
from oloproof.stats.paired import DIRICHLET, chance_at_most, paired_interval

SAME_RESULTS = "system_unchanged"
"""Both sides of a pair are the very same stored result."""

SAME_CALLS = "no_answer_changed"
"""Both sides made the very same stored model calls, and gave equal outputs and artifacts."""


class Difference(NamedTuple):
    """Candidate minus baseline.

    `down` and `up` have the candidate's ids of the cases lost and gained, or for a score of those
    lower and higher. The furthest moves come first.
    """

    measurement: Measurement
    down: list[str]
    up: list[str]
    unchanged: str  # If no pair can differ, SAME_RESULTS or SAME_CALLS. Otherwise empty.
    wavered: list[str]  # Their share of passes moved, but too little to be lost or gained.


class Paired(NamedTuple):
    differences: dict[Query, Difference]
    left_out: dict[str, int]  # By reason.
    models: Sequence[Sequence[str]] = ((), ())  # Named in the candidate's and baseline's replies.

    def to_json(self) -> Any:
        return [[*self.differences.items()], self.left_out, self.models]

    @classmethod
    def from_json(cls, data: Any) -> Paired:
        differences = {
            Query(*query): Difference(Measurement.from_json(found), *rest)
            for query, (found, *rest) in data[0]
        }
        return cls(differences, *data[1:])


class PairTally:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.span = (metric.high or 0) - metric.low
        self.units = Units()
        self.counts: Counter[str] = Counter()
        self._moved: list[tuple[float, str]] = []
        self._wavered: list[str] = []
        self.pairs_of_runs = (0, 0)  # The pairs in the whole runs, and the smaller run's cases.

    def add(self, case: Case, now: Values | None, before: Values | None, same: str) -> None:
        counts, metric = self.counts, self.metric
        if now is None or before is None:
            counts["excluded"] += 1
            return
        counts["missing" if None in now or None in before else "observed"] += 1
        counts["replicated"] += len(now) > 1 or len(before) > 1
        counts["rebuilt"] += not (same and now == before)
        counts["replayed"] += same == SAME_CALLS
        new, old = (case_unit(side, metric.low, metric.low + self.span) for side in (now, before))
        change = 0.0
        if new.seen is None or old.seen is None:
            self.units.add(Unit(-self.span, self.span, None), case.group_id)
        else:
            change = new.seen - old.seen
            self.units.add(Unit(new.low - old.high, new.high - old.low, change), case.group_id)
        counts_as_move = True
        if metric.kind == MetricKind.RATE and (now != before or None in now):
            lost = self._count_turn("lost", before, now)
            gained = self._count_turn("gained", now, before)
            counts_as_move = lost or gained
        if change and counts_as_move:
            self._moved.append((change, case.id))
        elif change:
            self._wavered.append(case.id)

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
        pairs, possible_pairs = self._pairs()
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
            unpaired=counts["baseline alone"],
            pairs=pairs,
            possible_pairs=possible_pairs,
        )
        moved = sorted(self._moved, key=lambda move: -abs(move[0]))
        return Difference(
            measurement,
            [case_id for change, case_id in moved if change < 0],
            [case_id for change, case_id in moved if change > 0],
            ""
            if remote or counts["rebuilt"]
            else SAME_CALLS
            if counts["replayed"]
            else SAME_RESULTS,
            self._wavered,
        )

    def estimate(self) -> float | None:
        return mean_of(self.units.weights()[2])

    def chance_of_drop_at_most(self, drop: float) -> float:
        """A one-sided p-value, for which each missing pair is a gain."""
        drops = Counter({-value: n for value, n in self.units.weights()[1].items()})
        if self.trinomial:
            return max(0, chance_at_most(drop, drops[1], drops[-1], drops[0]))
        return chance_mean_at_most(drop, drops, -self.span, self.span)

    def _pairs(self) -> tuple[int, int]:
        """The pairs made and the most possible: of the whole runs, if too few, or of this query."""
        if too_few_pairs(*self.pairs_of_runs):
            return self.pairs_of_runs
        counts = self.counts
        pairs = counts["observed"] + counts["missing"]
        return pairs, pairs + min(counts["baseline alone"], counts["candidate alone"])

    def _count_turn(self, name: str, passing: Values, failing: Values) -> bool:
        """Count a loss, or with the sides swapped a gain. Returns whether it is certain."""
        if certain := is_surely_lost(passing, failing):
            self.counts[name] += 1
        elif could_be_lost(passing, failing):
            self.counts[f"could be {name}"] += 1
        return certain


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
    return Paired(differences, left_out, [_models(run, records) for run in (candidate, baseline)])


def _models(run: Run, records: Records) -> list[str]:
    has_calls = any(
        spend.tokens or spend.unpriced for spend in (*run.spent.values(), *run.saved.values())
    )
    chunks = map(records.chunk, run.chunks if has_calls else ())
    return sorted({name for chunk in chunks for name in chunk.models})


def count_pairs(
    candidate: Run, baseline: Run, records: Records, queries: Sequence[Query]
) -> tuple[dict[Query, PairTally], dict[str, int]]:
    named = {query.metric for query in queries}
    metrics = {metric.name: metric for metric in candidate.metrics if metric.name in named}
    tallies = {query: PairTally(metrics[query.metric]) for query in queries}
    wheres = {query: Expression(query.where) for query in queries if query.where}
    left_out: Counter[str] = Counter()
    pairs = 0
    for new, old in aligned((candidate, baseline), records):
        if new is not None and old is not None and is_pair(new, old):
            pairs += 1
            same = _sameness(new, old)
            for query, tally in tallies.items():
                now = new.values(tally.metric) if selects(wheres.get(query), new.case) else None
                tally.add(new.case, now, old.values(tally.metric), same)
            continue
        left_out[_why_unpaired(new, old)] += 1
        for query, tally in tallies.items():
            for side, each in (("candidate alone", new), ("baseline alone", old)):
                if each is not None and _would_count(each, tally.metric, wheres.get(query)):
                    tally.counts[side] += 1
    for tally in tallies.values():
        tally.pairs_of_runs = pairs, min(candidate.cases, baseline.cases)
    return tallies, dict(left_out)


def _why_unpaired(new: Observation | None, old: Observation | None) -> str:
    if new is None or old is None:
        return f"only in the {'baseline' if new is None else 'candidate'}"
    part = "input" if new.case.input_digest != old.case.input_digest else "expected"
    return f"with another {part}"


def _would_count(unpaired: Observation, metric: Metric, where: Expression | None) -> bool:
    """Whether a query would have counted this case, had it found a partner."""
    try:
        selected = where is None or where.selects(unpaired.case.scope())
    except ExpressionError:  # An older dataset need not fit today's `where`.
        selected = True
    return selected and unpaired.values(metric) is not None


def _sameness(new: Observation, old: Observation) -> str:
    if None not in (results := _results(old)) and results == _results(new):
        return SAME_RESULTS
    return (
        SAME_CALLS if new.chunk.samples and new.samples() and new.samples() == old.samples() else ""
    )


def _results(observation: Observation) -> list[int | None]:
    return [c.result if c.status == Status.OK else None for c in observation.executions()]
