"""Counts one metric's pairs of cases, and bounds the difference between the two runs."""

from collections import Counter
from typing import NamedTuple

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case
from oloproof.policy.alignment import too_few_pairs
from oloproof.policy.losses import Change, could_be_lost, is_surely_lost
from oloproof.policy.measurement import Measurement, spanning
from oloproof.policy.observations import Observation, Values
from oloproof.policy.units import Unit, Units, unit_of
from oloproof.stats.gaffke import chance_mean_at_most
from oloproof.stats.interval import Interval, mean_of
from oloproof.stats.methods import Methods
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


class Bounds(NamedTuple):
    """A difference's estimate, and its intervals with the missing pairs at each extreme."""

    estimate: float | None
    if_low: Interval  # Had all that is missing been at its lowest,
    if_high: Interval  # or at its highest.
    units: int


class PairTally:
    """Counts the pairs of a metric that averages one value for each case.

    Subclasses count other kinds.
    """

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.span = metric.largest_change
        self.units = Units()
        self.counts: Counter[str] = Counter()
        self.changes: list[Change] = []  # The pairs that differ, or that may.
        self._moved: list[tuple[float, str]] = []
        self._wavered: list[str] = []
        self.pairs_of_runs = (0, 0)  # The pairs in the whole runs, and the smaller run's cases.

    def values(self, found: Observation, in_baseline: bool) -> Values | None:
        """What `add` takes for one side. None if the case is excluded."""
        return found.values(self.metric)

    def add(self, case: Case, now: Values | None, before: Values | None, same: str) -> None:
        counts = self.counts
        if now is None or before is None:
            counts["excluded"] += 1
            return
        counts["missing" if None in now or None in before else "observed"] += 1
        counts["replicated"] += len(now) > 1 or len(before) > 1
        counts["rebuilt"] += not (same and now == before)
        counts["replayed"] += same == SAME_CALLS
        if now != before or None in now:
            self.changes.append(Change(case.id, before, now))
        self._add_pair(case, now, before)

    def _add_pair(self, case: Case, now: Values, before: Values) -> None:
        new, old = unit_of(self.metric, now), unit_of(self.metric, before)
        change = 0.0
        if new.seen is None or old.seen is None:
            self.units.add(Unit(-self.span, self.span, None), case.group_id)
        else:
            change = new.seen - old.seen
            self.units.add(Unit(new.low - old.high, new.high - old.low, change), case.group_id)
        counts_as_move = True
        if self.metric.kind == MetricKind.RATE and (now != before or None in now):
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

    def bound(self, values: Counter[float], methods: Methods) -> Interval:
        if self.trinomial and methods.difference == DIRICHLET:
            return paired_interval(values[1], values[-1], values[0], 0, methods.confidence)
        return methods.difference_interval(values, self.span)

    def _bounds(self, methods: Methods) -> Bounds:
        lows, highs, seen = self.units.weights()
        if_low = self.bound(lows, methods)
        if_high = self.bound(highs, methods) if self.counts["missing"] else if_low
        return Bounds(mean_of(seen), if_low, if_high, lows.total())

    def measure(self, methods: Methods, remote: bool) -> Difference:
        counts = self.counts
        estimate, if_low, if_high, units = self._bounds(methods)
        pairs, possible_pairs = self._pairs()
        measurement = Measurement(
            spanning(estimate, if_low, if_high),
            if_low,
            if_high,
            counts["observed"],
            counts["missing"],
            counts["excluded"],
            units,
            failed=counts["lost"],
            could_fail=counts["could be lost"],
            passed=counts["gained"],
            could_pass=counts["could be gained"],
            unpaired=counts["baseline alone"],
            pairs=pairs,
            possible_pairs=possible_pairs,
        )
        moved = sorted(self._moved, key=lambda move: -abs(move[0]))
        sameness = SAME_CALLS if counts["replayed"] else SAME_RESULTS
        return Difference(
            measurement,
            [case_id for change, case_id in moved if change < 0],
            [case_id for change, case_id in moved if change > 0],
            "" if remote or counts["rebuilt"] else sameness,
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
