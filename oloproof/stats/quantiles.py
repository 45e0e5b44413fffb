"""Bounds on a quantile, from the order of the values alone."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from oloproof.stats.interval import Interval, tail

ORDER_STATISTIC = "order_statistic_quantile@1"


def sample_quantile(ordered: Sequence[float], quantile: float) -> float:
    return ordered[max(1, math.ceil(round(quantile * len(ordered), 9))) - 1]


def quantile_interval(
    ordered: Sequence[float], quantile: float, missing: int, confidence: float
) -> Interval:
    """The interval on a quantile.

    A missing value is below all others for the lower bound, and above for the upper.
    """
    from scipy.special import bdtr, bdtrc

    total, chance = len(ordered) + missing, tail(confidence)
    ranks = range(total + 1)
    lower = bisect_left(ranks, True, key=lambda k: bool(bdtr(k, total, quantile) > chance))
    upper = bisect_left(ranks, True, key=lambda k: bool(bdtrc(k, total, quantile) <= chance)) + 1

    def at(rank: int) -> float | None:
        return ordered[rank - 1] if 1 <= rank <= len(ordered) else None

    estimate = sample_quantile(ordered, quantile) if ordered else None
    return Interval(estimate, at(lower - missing), at(upper), ORDER_STATISTIC)
