"""Counting one metric's cases, and choosing the interval that fits them."""

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case
from oloproof.policy.measurement import Measurement, spanning
from oloproof.policy.observations import Values
from oloproof.policy.units import BEYOND, Representatives, Units, unit_of
from oloproof.stats.interval import Interval, mean_of
from oloproof.stats.methods import Methods
from oloproof.stats.quantiles import quantile_interval
from oloproof.stats.rates import rate_interval

_FLAKY_NAMED = 10


class Tally:
    """Counts the values of one metric, and gives its interval."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.units = Units()
        self._replicated = False
        self._observed = self._missing = self._excluded = 0
        self._passed = self._failed = self._could_fail = 0
        self._flaky: list[str] = []
        self._sample = Representatives[float | None]()

    def add(self, case: Case, values: Values | None, times: int = 1) -> None:
        """Count a case, or `times` ungrouped cases that have the same values."""
        if values is None:
            self._excluded += times
            return
        metric, whole = self.metric, None not in values
        if whole:
            self._observed += times
        else:
            self._missing += times
        self._replicated |= len(values) > 1
        if metric.high is None:
            # Averaging would shave off the tail that a quantile is for, so one value stands in.
            self._sample.add(case, values[0] if whole else None, times)
            return
        self.units.add(unit_of(metric, values), case.group_id, times)
        if metric.kind == MetricKind.RATE:
            if False in values:
                self._failed += times
                if True in values:
                    self._flaky.append(case.id)
            elif whole:
                self._passed += times
            else:
                self._could_fail += times

    @property
    def binomial(self) -> bool:
        """Whether each unit is one pass or one failure."""
        return self.metric.kind == MetricKind.RATE and not (self._replicated or self.units.pooled)

    def sample(self) -> Values:
        """A quantile's values: one for each unit."""
        return self._sample.values()

    def measure(self, methods: Methods) -> Measurement:
        interval, if_low, if_high, units = self._intervals(methods)
        return Measurement(
            interval,
            if_low,
            if_high,
            self._observed,
            self._missing,
            self._excluded,
            units,
            self._failed,
            self._could_fail,
            self._passed,
            flaky=len(self._flaky),
            flaky_examples=tuple(self._flaky[:_FLAKY_NAMED]),
        )

    def _intervals(self, methods: Methods) -> tuple[Interval, Interval, Interval, int]:
        metric, confidence = self.metric, methods.confidence
        if metric.high is None:
            return _quantiles(self.sample(), metric.quantile or 0, confidence)
        if self.binomial:
            passed, missing, total = self._passed, self._missing, self._observed + self._missing
            return (
                rate_interval(passed, self._observed, missing, confidence),
                rate_interval(passed, total, 0, confidence),
                rate_interval(passed + missing, total, 0, confidence),
                total,
            )
        lows, highs, seen = self.units.weights()
        if_low = methods.mean_interval(lows, metric.low, metric.high)
        if_high = methods.mean_interval(highs, metric.low, metric.high) if self._missing else if_low
        return spanning(mean_of(seen), if_low, if_high), if_low, if_high, lows.total()


def _quantiles(
    sample: Values, quantile: float, confidence: float
) -> tuple[Interval, Interval, Interval, int]:
    ordered = sorted(value for value in sample if value is not None)
    missing = len(sample) - len(ordered)
    return (
        quantile_interval(ordered, quantile, missing, confidence),
        quantile_interval([0] * missing + ordered, quantile, 0, confidence),
        quantile_interval(ordered + [BEYOND] * missing, quantile, 0, confidence),
        len(sample),
    )
