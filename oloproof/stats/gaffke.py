"""Gaffke's bound on the mean of values that lie in a known range.

To test a mean, add one value at the range's low end, and weigh all the values at random, uniformly
over the ways in which weights can sum to 1. The p-value is the chance that the weighted mean is no
higher than the mean under test. That chance is computed by numerical integration, not by sampling.
"""

import math
from collections.abc import Callable

from oloproof.stats.interval import Interval, Weights, largest_refuted, mean_of, tail

GAFFKE = "gaffke@1"

_MOST_DISTINCT = 1000
_CERTAIN = 40  # Standard deviations. Beyond this the chance is 0 or 1 to every digit.


def chance_mean_at_most(mean: float, values: Weights, low: float, high: float) -> float:
    """A one-sided p-value."""
    return _p_value(values, low, high)(mean)


def lower_mean(values: Weights, low: float, high: float, confidence: float) -> float:
    return largest_refuted(_p_value(values, low, high), tail(confidence), low, high)


def mean_interval(values: Weights, low: float, high: float, confidence: float) -> Interval:
    mirrored = {-value: n for value, n in values.items()}
    upper = -lower_mean(mirrored, -high, -low, confidence)
    return Interval(mean_of(values), lower_mean(values, low, high, confidence), upper, GAFFKE)


def _p_value(values: Weights, low: float, high: float) -> Callable[[float], float]:
    import numpy as np

    if len(values) > _MOST_DISTINCT:
        values = _rounded_down(values, low, high)
    points, weights = np.array([low, *values], float), np.array([1, *values.values()], float)
    points, weights = points[weights > 0], weights[weights > 0]

    def p_value(mean: float) -> float:
        gaps, counts = points[points != mean] - mean, weights[points != mean]
        if not (gaps > 0).any():
            return 1.0
        if not (gaps < 0).any():
            return 0.0
        gaps /= math.sqrt(counts @ gaps**2)
        if abs(score := counts @ gaps) > _CERTAIN:
            return float(score < 0)
        # Imhof's formula for a weighted sum of exponential variables, on a sinh-spaced grid.
        scale, reach = 1 + math.sqrt(counts.sum()) / 4, 8.0
        while counts @ np.log1p((gaps * reach) ** 2) < 50:
            reach *= 2
        step = 0.08 / scale
        nodes = np.arange(step / 2, math.asinh(reach / scale), step)
        angles = np.outer(scale * np.sinh(nodes), gaps)
        terms = np.sin(np.arctan(angles) @ counts) * np.exp(-np.log1p(angles**2) @ counts / 2)
        return min(1.0, max(0.0, float(0.5 - step / math.pi * np.sum(terms / np.tanh(nodes)))))

    return p_value


def _rounded_down(values: Weights, low: float, high: float) -> Weights:
    """To a thousandth of the range, which can only lower the bound."""
    import numpy as np

    shares = (np.fromiter(values, float) - low) / (high - low)
    steps = np.floor(np.clip(shares, 0, 1) * _MOST_DISTINCT).astype(int)
    counts = np.bincount(steps, np.fromiter(values.values(), float))
    return {low + (high - low) * at / _MOST_DISTINCT: n for at, n in enumerate(counts)}
