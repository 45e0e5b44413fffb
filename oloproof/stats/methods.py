"""A policy's choice of methods, and the bound on a mean that follows from it."""

from typing import NamedTuple

from oloproof.stats import betting, gaffke
from oloproof.stats.betting import BOUNDED_DIFFERENCE, BOUNDED_MEAN
from oloproof.stats.gaffke import GAFFKE
from oloproof.stats.interval import Interval, Weights
from oloproof.stats.paired import DIRICHLET


class Methods(NamedTuple):
    """The confidence level and the methods that a policy has chosen."""

    confidence: float = 0.95
    mean: str = GAFFKE
    difference: str = DIRICHLET

    def mean_interval(self, values: Weights, low: float, high: float) -> Interval:
        if self.mean == BOUNDED_MEAN:
            return betting.mean_interval(values, low, high, self.confidence)
        return gaffke.mean_interval(values, low, high, self.confidence)

    def difference_interval(self, values: Weights, span: float) -> Interval:
        """Bound the mean of differences that lie between -span and span."""
        if self.mean == BOUNDED_MEAN or self.difference == BOUNDED_DIFFERENCE:
            return betting.mean_interval(values, -span, span, self.confidence, BOUNDED_DIFFERENCE)
        return gaffke.mean_interval(values, -span, span, self.confidence)
