"""Betting as a confidence sequence: bounds that hold however often they are looked at."""

import math
from collections.abc import Callable
from typing import NamedTuple

from oloproof.stats.betting import log_wealth, lower_mean
from oloproof.stats.interval import Interval, Weights, mean_of, tail

PAIRED_SEQUENCE = "paired_betting_sequence@1"
TWO_ARM_SEQUENCE = "two_arm_betting_sequence@1"
# They shrink by ratio, since the best stake falls as a stream grows long.
_STAKES = [0.95 * 2 ** (-j / 2) for j in range(20)]


class Stream(NamedTuple):
    """Values from `low` to 1. One that is missing counts as the worst for each bound."""

    values: Weights
    missing: int = 0
    low: float = 0

    def negated(self) -> "Stream":
        """Mirrored within its range, so that an upper bound becomes a lower one."""
        return self._replace(values={self.low + 1 - v: n for v, n in self.values.items()})

    def lower(self, confidence: float) -> float:
        return lower_mean(self._at_worst(), self.low, 1, confidence, _STAKES)

    def upper(self, confidence: float) -> float:
        return self.low + 1 - self.negated().lower(confidence)

    def exceeds(self, confidence: float) -> Callable[[float], bool]:
        """Whether the lower bound is above a given mean, without the cost of finding it."""
        wealth = log_wealth(self._at_worst(), self.low, 1, _STAKES)
        enough = -math.log(tail(confidence))

        def test(mean: float) -> bool:
            share = (mean - self.low) / (1 - self.low)
            return share < 1 and wealth(max(share, 1e-12)) >= enough

        return test

    def _at_worst(self) -> Weights:
        return {**self.values, self.low: self.values.get(self.low, 0) + self.missing}


def paired_sequence(differences: Stream, confidence: float) -> Interval:
    bounds = differences.lower(confidence), differences.upper(confidence)
    return Interval(mean_of(differences.values), *bounds, PAIRED_SEQUENCE)


def two_arm_sequence(candidate: Stream, baseline: Stream, confidence: float) -> Interval:
    """Candidate minus baseline. Each arm gets half of the chance of error."""
    each = (1 + confidence) / 2
    new, old = mean_of(candidate.values), mean_of(baseline.values)
    return Interval(
        None if new is None or old is None else new - old,
        candidate.lower(each) - baseline.upper(each),
        candidate.upper(each) - baseline.lower(each),
        TWO_ARM_SEQUENCE,
    )


def shown_worse(candidate: Stream, baseline: Stream, margin: float, confidence: float) -> bool:
    """Whether all of `two_arm_sequence` is below -margin. Cheap enough to ask at every request.

    It seeks a level that the candidate is shown to be under and the baseline, less the margin,
    over. A level of which neither is shown proves that there is none.
    """
    low, old = mean_of(candidate.values), mean_of(baseline.values)
    if low is None or old is None or low >= (high := old - margin):
        return False
    each = (1 + confidence) / 2
    under, over = candidate.negated().exceeds(each), baseline.exceeds(each)
    for _ in range(36):
        level = (low + high) / 2
        is_under, is_over = under(1 - level), over(level + margin)
        if is_under == is_over:
            return is_under
        low, high = (low, level) if is_under else (level, high)
    return False
