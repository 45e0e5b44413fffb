"""Intervals for a pass rate."""

import math
from functools import partial

from oloproof.stats.interval import Interval, largest_refuted, tail

CLOPPER_PEARSON = "clopper_pearson_missing_bounded@1"
WILSON = "wilson_provisional@1"


def lower_bound(passes: int, total: int, confidence: float) -> float:
    """The rate at which so many passes or more would have one tail's chance.

    scipy's betaincinv gives the same, but importing it takes longer than a small edit's whole run.
    """
    if passes == 0:
        return 0.0
    if passes == total:
        return float(tail(confidence) ** (1 / total))
    chance = partial(_chance_of_at_least, passes, total)
    return largest_refuted(chance, tail(confidence), 0.0, passes / total)


def _chance_of_at_least(passes: int, total: int, rate: float) -> float:
    """The binomial tail. The rate is below passes / total, so its terms only shrink."""
    ways = math.lgamma(total + 1) - math.lgamma(passes + 1) - math.lgamma(total - passes + 1)
    chance = term = math.exp(ways + passes * math.log(rate) + (total - passes) * math.log1p(-rate))
    odds = rate / (1 - rate)
    for count in range(passes, total):
        term *= odds * (total - count) / (count + 1)
        chance += term
        if term <= chance * 1e-17:
            break
    return chance


def rate_interval(passes: int, observed: int, missing: int, confidence: float) -> Interval:
    """Clopper–Pearson. A missing case fails for the lower bound and passes for the upper."""
    total = observed + missing
    return Interval(
        passes / observed if observed else None,
        lower_bound(passes, total, confidence),
        1 - lower_bound(observed - passes, total, confidence),
        CLOPPER_PEARSON,
    )


def wilson_interval(passes: int, observed: int, confidence: float = 0.95) -> Interval:
    """Wilson's interval, for the progress display. No decision uses it."""
    from statistics import NormalDist

    if observed == 0:
        return Interval(None, 0.0, 1.0, WILSON)
    z = NormalDist().inv_cdf(1 - tail(confidence))
    centre = passes + z * z / 2
    spread = z * math.sqrt(passes * (observed - passes) / observed + z * z / 4)
    scale = observed + z * z
    lower, upper = (centre - spread) / scale, (centre + spread) / scale
    return Interval(passes / observed, max(0.0, lower), min(1.0, upper), WILSON)
