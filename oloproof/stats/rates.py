"""Intervals for a pass rate."""

import math

from oloproof.stats.interval import Interval, tail

CLOPPER_PEARSON = "clopper_pearson_missing_bounded@1"
WILSON = "wilson_provisional@1"


def lower_bound(passes: float, total: float, confidence: float) -> float:
    if passes == 0:
        return 0.0
    from scipy.special import betaincinv

    return float(betaincinv(passes, total - passes + 1, tail(confidence)))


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
    """For watching a build. Nothing stops or decides on it."""
    from statistics import NormalDist

    if observed == 0:
        return Interval(None, 0.0, 1.0, WILSON)
    z = NormalDist().inv_cdf(1 - tail(confidence))
    centre = passes + z * z / 2
    spread = z * math.sqrt(passes * (observed - passes) / observed + z * z / 4)
    scale = observed + z * z
    lower, upper = (centre - spread) / scale, (centre + spread) / scale
    return Interval(passes / observed, max(0.0, lower), min(1.0, upper), WILSON)
