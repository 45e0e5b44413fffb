"""Predicts, from a random part of a suite, what the whole suite's interval will show.

The units are drawn without replacement, and a gambler bets that their total is above some limit. If
it is not, the gambler's wealth reaches 500 at any point with a chance of at most 0.2%.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from oloproof.stats.interval import tail
from oloproof.stats.rates import lower_bound

if TYPE_CHECKING:
    from numpy.typing import NDArray

ERROR_RATE = 0.002

_STAKES = [0.95 * 2 ** (-step / 2) for step in range(10)]
_FRACTIONS = [0.9 * 2**-step for step in range(6)]


def passes_needed(units: int, floor: float, confidence: float) -> int:
    """The fewest passes whose lower bound meets the floor. It is over `units` if none does."""
    return bisect_left(
        range(units + 1), True, key=lambda n: lower_bound(n, units, confidence) >= floor
    )


def rate_wealth(
    verdicts: Sequence[float], units: int, floor: float, confidence: float
) -> NDArray[Any]:
    """The log wealth after each verdict, on the bet that the whole suite has the passes needed."""
    return _log_wealth(verdicts, passes_needed(units, floor, confidence) - 1, units)


def mean_wealth(
    values: Sequence[float], units: int, floor: float, confidence: float
) -> NDArray[Any]:
    """The same for a mean. The values and the floor are scaled to [0, 1].

    Each total that is bet on would make a betting test refute the floor. Gaffke's bound is at least
    as high as that test's, so it would then clear the floor too.
    """
    import numpy as np

    each = [
        _log_wealth(
            np.log1p(fraction * np.asarray(values, float) / (floor * (1 - fraction))),
            -math.log(tail(confidence)) - units * math.log1p(-fraction),
            units,
        )
        for fraction in _FRACTIONS
    ]
    return _log_mean(np.array(each))


def first_stop(log_wealth: NDArray[Any]) -> int | None:
    """The number of units after which the bet is won, if it is."""
    won = log_wealth >= -math.log(ERROR_RATE)
    return int(won.argmax()) + 1 if won.any() else None


def _log_wealth(values: Any, total: float, units: int) -> NDArray[Any]:
    import numpy as np

    drawn, stakes = np.asarray(values, float), np.array(_STAKES)[:, None]
    sums = np.cumsum(drawn)
    expected = (total - (sums - drawn)) / (units - np.arange(len(drawn)))
    returns = np.divide(drawn, expected, out=np.zeros_like(drawn), where=expected > 0)
    wealth = _log_mean(np.cumsum(np.log1p(stakes * (returns - 1)), axis=1))
    return np.where(sums > total, np.inf, wealth)


def _log_mean(logs: NDArray[Any]) -> NDArray[Any]:
    import numpy as np

    return np.asarray(np.logaddexp.reduce(logs, axis=0) - math.log(len(logs)))
