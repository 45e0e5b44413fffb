"""How many cases would move a lower bound past a threshold, if what was observed holds.

Each function takes an estimate above the threshold. The caller mirrors the other side.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from oloproof.stats.interval import tail
from oloproof.stats.paired import chance_at_most

MOST_CASES = 1_000_000


class Size(NamedTuple):
    """The numbers of cases that would decide a rule.

    Totals, or None where that is over MOST_CASES.
    """

    headline: int | None  # The first at which the expected result would decide.
    powered: int | None  # From which on it would decide with the chance asked for.
    exact: bool = True


def passes_needed(total: int, threshold: float, confidence: float) -> int:
    """The fewest passes whose lower bound meets `threshold`; `total + 1` if none does."""
    from scipy.special import bdtrc

    def meets(passes: int) -> bool:
        return threshold <= 0 or (
            passes > 0 and bdtrc(passes - 1, total, threshold) <= tail(confidence)
        )

    return bisect_left(range(total + 1), True, key=meets)


def rate_power(total: int, rate: float, threshold: float, confidence: float) -> float:
    from scipy.special import bdtrc

    needed = passes_needed(total, threshold, confidence)
    return float(bdtrc(needed - 1, total, rate)) if needed else 1.0


def rate_size(rate: float, threshold: float, have: int, confidence: float, power: float) -> Size:
    # Counts are whole, so both curves are saw-toothed, over about this many cases.
    teeth = min(int(4 / (rate - threshold)) + 20, 10_000)
    return Size(
        _first(lambda n: round(n * rate) >= passes_needed(n, threshold, confidence), have, teeth),
        _from(lambda n: rate_power(n, rate, threshold, confidence) >= power, have, teeth),
    )


def paired_power(total: int, gain: float, loss: float, clear: float, confidence: float) -> float:
    import numpy as np
    from scipy.special import bdtr, bdtrc

    def clears(gained: int, lost: int) -> bool:
        return chance_at_most(clear, gained, lost, total - gained - lost) <= tail(confidence)

    spread = 5 * math.sqrt(total * loss * (1 - loss)) + 5 * (loss > 0)
    first, last = max(0, int(total * loss - spread)), min(total, int(total * loss + spread))
    step = 1 + (last - first) // 60  # Among many counts, neighbours differ by next to nothing.
    edges = np.minimum(np.arange(first - 1, last + step, step), last)
    chances = np.diff([bdtr(edge, total, loss) if edge >= 0 else 0 for edge in edges])
    power = 0.0
    for lost, chance in zip(((edges[:-1] + edges[1:] + 1) // 2).tolist(), chances, strict=True):
        needed = bisect_left(range(total - lost + 1), True, key=lambda b, c=lost: clears(b, c))  # type: ignore[misc]
        share = min(1.0, gain / (1 - loss))
        power += chance * (bdtrc(needed - 1, total - lost, share) if needed else 1)
    return float(power)


def paired_size(
    gain: float, loss: float, clear: float, have: int, confidence: float, power: float
) -> Size:
    def decides(total: int) -> bool:
        gained = round(total * gain)
        lost = min(round(total * loss), total - gained)
        return chance_at_most(clear, gained, lost, total - gained - lost) <= tail(confidence)

    headline = _first(decides, have, min(int(4 / (gain - loss - clear)) + 20, 2000))
    if headline is None:
        return Size(None, None)
    small = headline < 1000
    powered = _from(
        lambda n: paired_power(n, gain, loss, clear, confidence) >= power, have, 12 if small else 0
    )
    return Size(headline, powered)


def approximate_size(
    lower_at: Callable[[int], float], deviation: float, threshold: float, have: int, power: float
) -> Size:
    """`lower_at` gives the lower bound, had what was observed been repeated to that many cases.

    `deviation` is the estimate's standard deviation for one case.
    """
    from statistics import NormalDist

    bound, bad_luck = cache(lower_at), NormalDist().inv_cdf(power) * deviation
    return Size(
        _first(lambda n: bound(n) > threshold, have, 0),
        _first(lambda n: bound(n) - bad_luck / math.sqrt(n) > threshold, have, 0),
        exact=False,
    )


def _crossing(is_met: Callable[[int], bool], have: int) -> int | None:
    low, high = have, have + 1
    while not is_met(high):
        if high >= MOST_CASES:
            return None
        low, high = high, min(high * 2, MOST_CASES)
    return low + 1 + bisect_left(range(low + 1, high), True, key=is_met)


def _first(is_met: Callable[[int], bool], have: int, teeth: int) -> int | None:
    found = _crossing(is_met, have)
    if found is None:
        return None
    return next(n for n in range(max(have + 1, found - teeth), found + 1) if is_met(n))


def _from(is_met: Callable[[int], bool], have: int, teeth: int) -> int | None:
    """One past the last total at which it does not hold."""
    found = total = _crossing(is_met, have)
    while found is not None and total is not None and total < found + teeth:
        total += 1
        if not is_met(total):
            found = total + 1
    return found
