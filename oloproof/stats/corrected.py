"""Bounds on the pass rate that people would give, from a judge's verdicts and a labelled sample.

That rate is QA + (1 - Q)B. Q is the judge's pass rate, A the share of its passes that people pass,
and B the share of its fails that they pass. Each gets the Beta distribution behind its own exact
lower bound, and the bound is a quantile of the sum.
"""

import math
from typing import Any, NamedTuple

from oloproof.stats.interval import largest_refuted

CORRECTED = "corrected_pass_rate@1"

_NODES, _REACH = 81, 5


class Share(NamedTuple):
    """A number of passes out of a total."""

    passes: int
    total: int

    @property
    def opposite(self) -> "Share":
        return Share(self.total - self.passes, self.total)

    @property
    def beta(self) -> tuple[int, int]:
        return self.passes, self.total - self.passes + 1


def lower_corrected(judged: Share, of_passed: Share, of_failed: Share, level: float) -> float:
    """A lower bound on people's pass rate.

    `of_passed` and `of_failed` are people's passes among the judge's passes and fails.

    The bound is wrong with a chance of `level`.
    """
    import numpy as np
    from scipy.special import betainc

    if not (of_failed.passes or (judged.passes and of_passed.passes)):
        return 0.0
    rates, weights = _nodes(judged)
    mean_rate = judged.passes / (judged.total + 1)
    # The wider of the two is integrated exactly, which keeps the sum over the nodes smooth.
    wide, narrow, shares = of_passed, of_failed, rates
    if mean_rate * _spread(of_passed) < (1 - mean_rate) * _spread(of_failed):
        wide, narrow, shares = of_failed, of_passed, 1 - rates
    others, other_weights = _nodes(narrow)
    rest, divisors = np.outer(1 - shares, others), np.maximum(shares, 1e-300)[:, None]

    def chance_at_most(rate: float) -> float:
        needed = np.clip((rate - rest) / divisors, 0, 1)
        return float(weights @ betainc(*wide.beta, needed) @ other_weights)

    return largest_refuted(chance_at_most, level, 0, 1)


def upper_corrected(judged: Share, of_passed: Share, of_failed: Share, level: float) -> float:
    return 1 - lower_corrected(judged.opposite, of_failed.opposite, of_passed.opposite, level)


def _spread(share: Share) -> float:
    a, b = share.beta
    return math.sqrt(a * b / (a + b + 1)) / (a + b)


def _nodes(share: Share) -> tuple[Any, Any]:
    """Values of the share's Beta distribution, with weights that sum to 1."""
    import numpy as np
    from scipy.special import betaincinv, ndtr

    if not share.passes:
        return np.zeros(1), np.ones(1)
    scores = np.linspace(-_REACH, _REACH, _NODES)
    weights = np.exp(-(scores**2) / 2)
    return betaincinv(*share.beta, ndtr(scores)), weights / weights.sum()
