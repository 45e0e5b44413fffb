"""How much more evidence would decide a rule, or why no amount would."""

import math
from collections.abc import Callable
from typing import NamedTuple

from oloproof.core.rules import Rule, RuleKind, State
from oloproof.policy.class_tally import ClassTally
from oloproof.policy.decision import Ruling
from oloproof.policy.metrics import AnyTally
from oloproof.policy.pair_tally import PairTally
from oloproof.policy.rules import on_interval
from oloproof.policy.tally import Tally
from oloproof.stats.classifiers import PAIRED_F1
from oloproof.stats.interval import Interval, mean_of
from oloproof.stats.paired import DIRICHLET
from oloproof.stats.sizing import MOST_CASES, Size, approximate_size, paired_size, rate_size

POWER = 0.8


class Sizing(NamedTuple):
    """How many cases would decide one rule."""

    ruling: Ruling
    size: Size | None = None  # In independent units.
    outcome: State = State.PASS  # What the rule would then be.
    why_not: str = ""


def size_for(ruling: Ruling, tally: AnyTally | PairTally) -> Sizing:
    if why_not := _obstacle(ruling):
        return Sizing(ruling, why_not=why_not)
    estimate = ruling.measurement.interval.estimate or 0
    limits = _limits(ruling.rule)
    if any(abs(estimate - threshold) < 1e-12 for threshold, _ in limits) and tally.metric.high:
        return Sizing(
            ruling, why_not="the estimate sits on the threshold, so more cases will not help"
        )
    broken = [(t, -side) for t, side in limits if (estimate - t) * side < 0]
    # Two limits must both be cleared, so each gets half of the chance of missing.
    power = 1 - (1 - POWER) / len(broken or limits)
    sizes = [_size(ruling, tally, threshold, side, power) for threshold, side in broken or limits]
    headlines, powered = [s.headline for s in sizes], [s.powered for s in sizes]
    if None in headlines:
        why_not = (
            f"the estimate is so near the threshold that it would take over {MOST_CASES:,} cases"
        )
        return Sizing(ruling, why_not=why_not)
    size = Size(
        max(filter(None, headlines)),
        None if None in powered else max(filter(None, powered)),
        all(size.exact for size in sizes),
    )
    return Sizing(ruling, size, State.FAIL if broken else State.PASS)


def _obstacle(ruling: Ruling) -> str:
    rule, found = ruling.rule, ruling.measurement
    if ruling.state in (State.PASS, State.FAIL):
        return f"it is already decided ({ruling.state})"
    if "too_few_pairs" in ruling.reasons:
        return "too few cases pair with the baseline's, so build a baseline on today's dataset"
    if "judge_too_lenient" in ruling.reasons:
        return "it is held for its judge's errors, so label a run that has more failures"
    if any(reason.endswith("_not_validated") for reason in ruling.reasons):
        return "it is held until people have validated a model, so more cases will not help"
    if ruling.statistical_state == State.PASS:
        return "it waits for a person's review, so more cases will not help"
    if rule.corrected:
        return "it rests on people's labels, so label a larger sample of this run"
    if found.interval.estimate is None and not found.missing:
        return "every case is excluded from it; `oloproof check` says why"
    decisive = not rule.kind.is_observed and any(
        on_interval(rule, interval)[0] != State.INSUFFICIENT_EVIDENCE
        for interval in (found.if_low, found.if_high)
    )
    unmeasured = found.interval.estimate is None or "missingness_exceeds_policy" in ruling.reasons
    if found.unpaired and "missingness_exceeds_policy" in ruling.reasons:
        return "too many of the baseline's cases are unpaired or missing, so more will not help"
    if found.missing and (decisive or unmeasured or rule.kind.is_observed):
        return "its missing cases leave it undecided, so more cases will not help: fix those"
    if found.interval.method == PAIRED_F1:
        return "there is no method that sizes a change in F1"
    return ""


def _limits(rule: Rule) -> list[tuple[float, int]]:
    """Each threshold, with +1 if the value must be above it to pass and -1 if below."""
    if rule.kind == RuleKind.INTERVAL_THRESHOLD:
        return [(t, side) for t, side in ((rule.min, 1), (rule.max, -1)) if t is not None]
    if rule.kind == RuleKind.EQUIVALENCE:
        return [(-rule.margin, 1), (rule.margin, -1)]
    return [(-rule.margin, 1) if rule.direction == "min" else (rule.margin, -1)]


def _size(
    ruling: Ruling, tally: AnyTally | PairTally, threshold: float, side: int, power: float
) -> Size:
    found, metric, confidence = ruling.measurement, tally.metric, ruling.methods.confidence

    def as_rate(rate: float, bar: float, above: bool) -> Size:
        rate, bar = (rate, bar) if above else (1 - rate, 1 - bar)
        return (
            rate_size(rate, bar, found.units, confidence, power) if rate > bar else Size(None, None)
        )

    if isinstance(tally, Tally) and metric.quantile is not None:
        # A quantile is below a threshold just when enough of the values are.
        values = [value for value in tally.sample() if value is not None]
        below = sum(value <= threshold for value in values) / len(values)
        return as_rate(below, metric.quantile, side < 0)
    if isinstance(tally, Tally) and tally.binomial:
        return as_rate(found.interval.estimate or 0, threshold, side > 0)
    if found.interval.method == DIRICHLET:
        gain, loss = (n / found.observed for n in (found.passed, found.failed)[::side])
        return paired_size(gain, loss, threshold * side, found.units, confidence, power)
    repeated, deviation = _repetition(ruling, tally)

    def lower_at(total: int) -> float:
        interval = repeated(total / found.units)
        return (interval.lower or 0) if side > 0 else -(interval.upper or 0)

    return approximate_size(lower_at, deviation, threshold * side, found.units, power)


def _repetition(
    ruling: Ruling, tally: AnyTally | PairTally
) -> tuple[Callable[[float], Interval], float]:
    """The interval if what was observed were repeated some times, and one unit's deviation."""
    methods, metric, units = ruling.methods, tally.metric, ruling.measurement.units
    if isinstance(tally, ClassTally):
        # With many cases, an interval at 68% reaches one standard error to each side.
        _, lower, upper, _ = tally.repeated(100, 0.68)
        error = ((upper or 0) - (lower or 0)) / 2
        return lambda n: tally.repeated(n, methods.confidence), error * math.sqrt(100 * units)
    seen = tally.units.weights()[2]
    mean = mean_of(seen) or 0

    def repeated(times: float) -> Interval:
        values = {value: n * times * units / seen.total() for value, n in seen.items()}
        if isinstance(tally, PairTally):
            return methods.difference_interval(values, tally.span)
        return methods.mean_interval(values, metric.low, metric.high or 0)

    return repeated, math.sqrt(sum(n * (v - mean) ** 2 for v, n in seen.items()) / seen.total())
