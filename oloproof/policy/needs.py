"""What each rule asks of a suite before it has been run, and whether it could ever pass."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.rules import Rule, RuleKind, State
from oloproof.policy.rules import on_interval
from oloproof.stats.interval import Interval
from oloproof.stats.methods import Methods
from oloproof.stats.paired import DIRICHLET, paired_interval
from oloproof.stats.quantiles import quantile_interval
from oloproof.stats.rates import rate_interval
from oloproof.stats.sizing import MOST_CASES, passes_needed


class Need(NamedTuple):
    """What a rule asks of a suite that has not been run."""

    rule: Rule
    metric: Metric
    units: int
    passes: tuple[int, int] | None  # The fewest and the most that would pass it.
    reachable: bool
    fewest_units: int | None  # With which the best possible result would pass, if that is known.


def need_of(rule: Rule, metric: Metric, units: int, binomial: bool, methods: Methods) -> Need:
    confidence = methods.confidence
    if rule.corrected or (metric.counts_classes and not rule.kind.is_observed):
        return Need(rule, metric, units, None, units > 0, None)
    if rule.kind.is_observed:
        passes = (max(0, units - rule.max_failures), units)
        counted = binomial and rule.kind == RuleKind.OBSERVED_COUNT
        return Need(rule, metric, units, passes if counted else None, units > 0, 1)
    best = _best_case(rule, metric, binomial, methods)

    def could_pass(total: int) -> bool:
        return total > 0 and on_interval(rule, best(total))[0] == State.PASS

    fewest = _fewest(could_pass, 10_000 if metric.kind == MetricKind.QUANTILE else MOST_CASES)
    span = None
    if binomial and rule.kind == RuleKind.INTERVAL_THRESHOLD:
        most = units - passes_needed(units, 1 - (1 if rule.max is None else rule.max), confidence)
        span = (passes_needed(units, rule.min or 0, confidence), most)
    reachable = span[0] <= span[1] and units > 0 if span else fewest is not None and fewest <= units
    return Need(rule, metric, units, span, reachable, fewest)


def _best_case(
    rule: Rule, metric: Metric, binomial: bool, methods: Methods
) -> Callable[[int], Interval]:
    """For a comparison that only guards against harm, the best to hope for is no change."""
    low, high, confidence = metric.low, metric.high or 0, methods.confidence
    if rule.kind.compares:
        low, high = -metric.largest_change, metric.largest_change
        value = 0 if rule.kind != RuleKind.SUPERIORITY else high if rule.direction == "min" else low
    elif rule.min is not None and rule.max is not None:
        value = (rule.min + rule.max) / 2
    elif metric.quantile is not None:
        value = rule.min or 0
    else:
        value = high if rule.max is None else low

    def interval(total: int) -> Interval:
        if metric.quantile is not None:
            return quantile_interval([value] * total, metric.quantile, 0, confidence)
        if binomial and not rule.kind.compares:
            return rate_interval(round(value * total), total, 0, confidence)
        if binomial and methods.difference == DIRICHLET:
            return paired_interval(
                total * (value > 0), total * (value < 0), total * (value == 0), 0, confidence
            )
        if rule.kind.compares:
            return methods.difference_interval({value: total}, high)
        return methods.mean_interval({value: total}, low, high)

    return interval


def _fewest(is_met: Callable[[int], bool], most: int) -> int | None:
    found = bisect_left(range(most + 1), True, key=is_met)
    return found if found <= most else None
