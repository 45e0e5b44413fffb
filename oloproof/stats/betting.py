"""Bounds on the mean of values that lie in a known range, by betting against each candidate."""

import math
from collections.abc import Callable, Sequence

from oloproof.stats.interval import Interval, Weights, largest_refuted, mean_of, tail

BOUNDED_MEAN = "bounded_mean_betting@1"
BOUNDED_DIFFERENCE = "bounded_paired_difference@1"

_STAKES = [j / 21 for j in range(1, 21)]


def log_wealth(
    values: Weights, low: float, high: float, stakes: Sequence[float] = _STAKES
) -> Callable[[float], float]:
    """What betting against a mean, given as a share of the range, would have won."""
    import numpy as np

    scaled = np.clip((np.array([*values], dtype=float) - low) / (high - low), 0, 1)
    counts, shares = np.array([*values.values()], dtype=float), np.array(stakes)[:, None]
    return lambda mean: float(
        np.logaddexp.reduce(np.log(1 - shares + shares * (scaled / mean)) @ counts)
        - math.log(len(stakes))
    )


def lower_mean(
    values: Weights, low: float, high: float, confidence: float, stakes: Sequence[float] = _STAKES
) -> float:
    if not values:
        return low
    wealth = log_wealth(values, low, high, stakes)
    share = largest_refuted(lambda mean: math.exp(-max(0, wealth(mean))), tail(confidence), 0, 1)
    return low + share * (high - low)


def upper_mean(values: Weights, low: float, high: float, confidence: float) -> float:
    return -lower_mean({-value: n for value, n in values.items()}, -high, -low, confidence)


def mean_interval(
    values: Weights, low: float, high: float, confidence: float, method: str = BOUNDED_MEAN
) -> Interval:
    bounds = lower_mean(values, low, high, confidence), upper_mean(values, low, high, confidence)
    return Interval(mean_of(values), *bounds, method)
