"""What every method returns, and the few steps that they share."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

Weights = Mapping[float, float]
"""How many times each value was seen."""

_PRECISION = 1e-11  # As a share of the range.
_MOST_INTERPOLATIONS = 40  # As many halvings follow, which are enough by themselves.


class Interval(NamedTuple):
    """An estimate with its confidence bounds.

    A bound is None where the data put no limit on that side.
    """

    estimate: float | None
    lower: float | None
    upper: float | None
    method: str


def tail(confidence: float) -> float:
    """The chance that one given side of a two-sided interval is wrong."""
    return (1 - confidence) / 2


def mean_of(values: Weights) -> float | None:
    total = sum(values.values())
    return math.fsum(value * n for value, n in values.items()) / total if total else None


def largest_refuted(
    p_value: Callable[[float], float], level: float, low: float, high: float
) -> float:
    """A lower bound: the largest value whose p-value, which rises with it, is at most `level`.

    On the normal scale a p-value is nearly a straight line, so interpolation finds it in a few
    steps (the Illinois method). What is returned is always `low`, or a value that was refuted.
    """
    from statistics import NormalDist

    score, precision = NormalDist().inv_cdf, (high - low) * _PRECISION
    below, above, moved_low = -math.inf, math.inf, None
    for step in range(2 * _MOST_INTERPOLATIONS):
        if high - low <= precision:
            break
        is_smooth = step < _MOST_INTERPOLATIONS and 0 < above - below < math.inf
        share = min(max(below / (below - above), 1e-4), 1 - 1e-4) if is_smooth else 0.5
        p = p_value(middle := low + share * (high - low))
        gap = (
            score(p) - score(level) if 1e-12 < p < 1 - 1e-12 else math.copysign(math.inf, p - level)
        )
        if p <= level:
            low, below, above = middle, gap, above / 2 if moved_low else above
        else:
            high, above, below = middle, gap, below / 2 if moved_low is False else below
        moved_low = p <= level
    return low
