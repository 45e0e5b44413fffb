"""The difference between two pass rates on the same cases."""

from oloproof.stats.interval import Interval, largest_refuted, tail

DIRICHLET = "dirichlet_paired_difference@1"


def chance_at_most(difference: float, gained: int, lost: int, tied: int) -> float:
    """Pr(P₊ − P₋ ≤ difference) under Dirichlet(gained, lost + 1, tied): a one-sided p-value."""
    import numpy as np
    from scipy.special import betainc, gammaln, xlog1py, xlogy

    size, x = abs(difference), (1 + difference) / 2
    j = np.arange(lost + 1 if difference <= 0 else gained)
    if tied:
        logs = gammaln(tied + j) - gammaln(tied) - gammaln(j + 1)
        weights = np.exp(logs + xlog1py(tied, -size) + xlogy(j, size))
    else:
        weights = (j == 0).astype(float)
    j, weights = j[weights > 1e-18], weights[weights > 1e-18]
    if difference > 0:
        return float(1 - weights @ betainc(lost + 1, gained - j, 1 - x))
    return float(weights @ betainc(gained, lost + 1 - j, x) if gained else weights.sum())


def lower_difference(gained: int, lost: int, tied: int, confidence: float) -> float:
    return largest_refuted(lambda d: chance_at_most(d, gained, lost, tied), tail(confidence), -1, 1)


def paired_interval(gained: int, lost: int, tied: int, missing: int, confidence: float) -> Interval:
    """The interval on a difference in pass rates.

    A missing pair is lost for the lower bound and gained for the upper.
    """
    pairs = gained + lost + tied
    return Interval(
        (gained - lost) / pairs if pairs else None,
        lower_difference(gained, lost + missing, tied, confidence),
        -lower_difference(lost, gained + missing, tied, confidence),
        DIRICHLET,
    )
