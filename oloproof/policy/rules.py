"""What each kind of rule makes of a measurement."""

import math

from oloproof.core.rules import Rule, RuleKind, State
from oloproof.policy.measurement import Measurement
from oloproof.stats.interval import Interval

Finding = tuple[State, str]

_UNSURE = State.INSUFFICIENT_EVIDENCE
_ROUNDING = 1e-9  # Of a limit. A mean that equals it on paper must not fail by a rounding error.


def find(rule: Rule, measurement: Measurement) -> Finding:
    if rule.kind == RuleKind.OBSERVED_THRESHOLD:
        return _on_observed(rule.min, rule.max, measurement, "value")
    if rule.kind == RuleKind.OBSERVED_CHANGE:
        return _on_observed(None, rule.max_increase, measurement, "change")
    if not rule.kind.counts:
        return on_interval(rule, measurement.interval)
    noun, limit, certain, possible = counted(rule, measurement)
    if certain > limit:
        return State.FAIL, f"observed_{noun}_exceed_limit"
    if certain + possible <= limit:
        return State.PASS, f"observed_{noun}_within_limit"
    return _UNSURE, "missing_could_change_outcome"


def counted(rule: Rule, measurement: Measurement) -> tuple[str, int, int, int]:
    """What a counting rule counts, its limit, how many there were, and how many more could be."""
    if rule.kind == RuleKind.OBSERVED_COUNT:
        return "failures", rule.max_failures, measurement.failed, measurement.could_fail
    return "losses", rule.max_lost, measurement.failed, measurement.could_fail


def could_have_failed(rule: Rule, measurement: Measurement) -> bool:
    """Whether some values for the missing cases would make it FAIL."""
    if rule.kind.is_observed:
        return find(rule, measurement)[0] != State.PASS
    extremes = (measurement.if_low, measurement.if_high)
    return any(on_interval(rule, interval)[0] == State.FAIL for interval in extremes)


def on_interval(rule: Rule, interval: Interval) -> Finding:
    lower = -math.inf if interval.lower is None else interval.lower
    upper = math.inf if interval.upper is None else interval.upper
    if rule.kind == RuleKind.INTERVAL_THRESHOLD:
        return _threshold(rule, lower, upper)
    if rule.kind == RuleKind.EQUIVALENCE:
        if -rule.margin < lower and upper < rule.margin:
            return State.PASS, "interval_within_margins"
        if upper < -rule.margin or lower > rule.margin:
            return State.FAIL, "interval_outside_margins"
        return _UNSURE, "interval_overlaps_margins"
    if rule.direction == "max":  # The reasons speak of the improvement, whichever way that is.
        lower, upper = -upper, -lower
    superiority = rule.kind == RuleKind.SUPERIORITY
    if lower > -rule.margin:
        return State.PASS, "difference_above_zero" if superiority else "lower_bound_above_margin"
    if upper < -rule.margin:
        return State.FAIL, "difference_below_zero" if superiority else "upper_bound_below_margin"
    return _UNSURE, "interval_overlaps_zero" if superiority else "interval_overlaps_margin"


def _on_observed(least: float | None, most: float | None, found: Measurement, noun: str) -> Finding:
    """Decide on this dataset's own figure, which its missing cases leave between two values."""
    low = -math.inf if found.if_low.estimate is None else found.if_low.estimate
    high = math.inf if found.if_high.estimate is None else found.if_high.estimate
    floor = -math.inf if least is None else least - _ROUNDING * (abs(least) or 1e-3)
    ceiling = math.inf if most is None else most + _ROUNDING * (abs(most) or 1e-3)
    if high < floor or low > ceiling:
        return State.FAIL, f"observed_{noun}_outside_limit"
    if floor <= low and high <= ceiling:
        return State.PASS, f"observed_{noun}_within_limit"
    return _UNSURE, "missing_could_change_outcome"


def _threshold(rule: Rule, lower: float, upper: float) -> Finding:
    if rule.min is not None and upper < rule.min:
        return State.FAIL, "upper_bound_below_minimum"
    if rule.max is not None and lower > rule.max:
        return State.FAIL, "lower_bound_above_maximum"
    unmet = [lower] if rule.min is not None and lower < rule.min else []
    if rule.max is not None and upper > rule.max:
        unmet.append(upper)
    if unmet:
        unbounded = math.isinf(unmet[0])
        return _UNSURE, "interval_unbounded" if unbounded else "interval_overlaps_threshold"
    reason = "upper_bound_meets_maximum" if rule.min is None else "lower_bound_meets_minimum"
    return State.PASS, reason
