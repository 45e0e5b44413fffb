"""The pair tallies for metrics that are no plain average: recall, F1, a preference and usage."""

from collections import Counter
from collections.abc import Sequence

from oloproof.core.classes import class_of, true_label
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case
from oloproof.policy.observations import Observation, Values
from oloproof.policy.pair_tally import Bounds, PairTally
from oloproof.policy.units import BEYOND, Grouping, Representatives, Unit, case_unit
from oloproof.stats.classifiers import Pairs, Shares, f1_gain, f1_gain_interval
from oloproof.stats.interval import Interval
from oloproof.stats.methods import Methods
from oloproof.stats.quantiles import sample_quantile

OBSERVED = "observed_change@1"

UNBOUNDED_GROWTH = 1e9
"""The share by which usage grew from nothing, or may have grown in a missing case."""

_Verdicts = tuple[bool, tuple[float | None, ...], tuple[float | None, ...]]
"""Whether a case is positive, and whether each replicate was right: before, and now."""


def pair_tally(metric: Metric) -> PairTally:
    if metric.source is not None:
        return GrowthTally(metric)
    kinds: dict[str, type[PairTally]] = {
        MetricKind.RECALL: RecallTally,
        MetricKind.F1: F1Tally,
        MetricKind.PREFERENCE: PreferenceTally,
    }
    return kinds.get(metric.kind, PairTally)(metric)


class BinaryTally(PairTally):
    """The base of the pair tallies for a binary classifier.

    Each verdict says whether the case was put on the right side of the positive class.
    """

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric._replace(kind=MetricKind.RATE))

    def is_positive(self, case: Case) -> bool:
        return class_of(true_label(case, self.metric.truth) or "") == self.metric.positive


class RecallTally(BinaryTally):
    """Recall is the pass rate of the positive cases."""

    def values(self, found: Observation, in_baseline: bool) -> Values | None:
        return found.values(self.metric) if self.is_positive(found.case) else None


class F1Tally(BinaryTally):
    """Bounds the change in a classifier's F1."""

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric)
        self._units = Grouping[_Verdicts]()

    def _add_pair(self, case: Case, now: Values, before: Values) -> None:
        super()._add_pair(case, now, before)
        self._units.add(case, (self.is_positive(case), tuple(before), tuple(now)))

    def _bounds(self, methods: Methods) -> Bounds:
        sample = self._units.counts()
        seen = Counter({u: n for u, n in sample.items() if all(None not in b + a for _, b, a in u)})
        if_low = if_high = f1_gain_interval(_outcomes(sample, False), methods.confidence)
        if seen != sample:
            if_high = f1_gain_interval(_outcomes(sample, True), methods.confidence)
        return Bounds(f1_gain(_outcomes(seen, False)), if_low, if_high, sample.total())


class PreferenceTally(PairTally):
    """Bounds a net preference.

    The candidate's value is a comparison already, so the baseline's stands at 0.
    """

    def values(self, found: Observation, in_baseline: bool) -> Values | None:
        return [0.0] if in_baseline else found.values(self.metric)


class GrowthTally(PairTally):
    """The share by which a total or a quantile of usage grew, in these pairs alone."""

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric)
        self._every: list[tuple[Unit, Unit]] = []
        self._sample = Representatives[tuple[Unit, Unit]]()

    def _add_pair(self, case: Case, now: Values, before: Values) -> None:
        if self.metric.quantile is not None:  # As the metric itself does, it takes one value.
            now, before = ([None if None in side else side[0]] for side in (now, before))
        new, old = case_unit(now, 0, BEYOND), case_unit(before, 0, BEYOND)
        self._every.append((new, old))
        self._sample.add(case, (new, old))
        if new.seen is not None and old.seen is not None and new.seen != old.seen:
            self._moved.append((new.seen - old.seen, case.id))

    def _bounds(self, methods: Methods) -> Bounds:
        pairs = self._every if self.metric.quantile is None else self._sample.values()
        seen = [
            (new.low, old.low) for new, old in pairs if (new.low, old.low) == (new.high, old.high)
        ]
        least = self._growth([(new.low, old.high) for new, old in pairs])
        most = self._growth([(new.high, old.low) for new, old in pairs])
        if_low, if_high = (Interval(share, share, share, OBSERVED) for share in (least, most))
        return Bounds(self._growth(seen), if_low, if_high, len(pairs))

    def _growth(self, pairs: list[tuple[float, float]]) -> float | None:
        if not pairs:
            return None
        quantile = self.metric.quantile
        new, old = (
            min(BEYOND, sum(side) if quantile is None else sample_quantile(sorted(side), quantile))
            for side in zip(*pairs, strict=True)
        )
        if old == 0:
            return UNBOUNDED_GROWTH if new else 0.0
        return min(new / old - 1, UNBOUNDED_GROWTH)


def _outcomes(sample: Counter[tuple[_Verdicts, ...]], favour_candidate: bool) -> Pairs:
    """How each unit came out on each side. A missing verdict is filled in."""

    def shares(truth: bool, verdicts: Sequence[float | None], if_missing: bool) -> Shares:
        are_right = (if_missing if each is None else bool(each) for each in verdicts)
        return Shares.average([Shares.of(truth, truth == is_right) for is_right in are_right])

    pairs: Counter[tuple[Shares, Shares]] = Counter()
    for unit, number in sample.items():
        old = Shares.average([shares(t, before, not favour_candidate) for t, before, _ in unit])
        new = Shares.average([shares(t, now, favour_candidate) for t, _, now in unit])
        pairs[old, new] += number
    return pairs
