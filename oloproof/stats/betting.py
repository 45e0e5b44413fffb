"""Bounds on the mean of values that lie in a known range, by betting against each candidate."""

import math
from collections.abc import Mapping

from oloproof.stats.interval import Interval, tail

BOUNDED_MEAN = "bounded_mean_betting@1"
BOUNDED_DIFFERENCE = "bounded_paired_difference@1"

Weights = Mapping[float, float]
"""How many times each value was seen."""

_STAKES = [j / 21 for j in range(1, 21)]


def lower_mean(values: Weights, low: float, high: float, confidence: float) -> float:
    import numpy as np

    if not values:
        return low
    scaled = np.clip((np.array([*values], dtype=float) - low) / (high - low), 0, 1)
    counts, stakes = np.array([*values.values()], dtype=float), np.array(_STAKES)[:, None]
    enough = math.log(len(_STAKES) / tail(confidence))
    refuted, standing = 0.0, 1.0
    for _ in range(36):
        mean = (refuted + standing) / 2
        if np.logaddexp.reduce(np.log(1 - stakes + stakes * (scaled / mean)) @ counts) >= enough:
            refuted = mean
        else:
            standing = mean
    return low + refuted * (high - low)


def upper_mean(values: Weights, low: float, high: float, confidence: float) -> float:
    return -lower_mean({-value: n for value, n in values.items()}, -high, -low, confidence)


def mean_of(values: Weights) -> float | None:
    total = sum(values.values())
    return math.fsum(value * n for value, n in values.items()) / total if total else None


def mean_interval(
    values: Weights, low: float, high: float, confidence: float, method: str = BOUNDED_MEAN
) -> Interval:
    bounds = lower_mean(values, low, high, confidence), upper_mean(values, low, high, confidence)
    return Interval(mean_of(values), *bounds, method)
