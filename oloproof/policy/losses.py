"""What it means for a case to be lost. Rules, listings and reports all ask here."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.rules import Rule
from oloproof.policy.measurement import Measurement
from oloproof.policy.observations import Values
from oloproof.policy.units import Unit, case_unit, unit_of

_CONFIRMING_SHARE = 0.75
_ROUNDING = 1e-12


class Change(NamedTuple):
    """One case's values in the baseline and in the candidate."""

    case: str
    before: Values  # In extra samples, empty if the baseline could not be sampled.
    now: Values


class Losses(NamedTuple):
    """What one `max_lost` rule counts. The lists have the candidate's ids."""

    lost: list[str]
    could_be_lost: int
    flaky: list[str]  # They were lost, and their extra samples did not confirm it.
    unsettled: list[str]  # They could be lost: their extra samples are missing, or all failed.
    unsampled: int  # The lost cases that the rule wants confirmed, and that have no samples.


def count_losses(
    changes: Iterable[Change], metric: Metric, rule: Rule, samples: Mapping[str, Change]
) -> Losses:
    lost, flaky, unsettled, possible, unsampled = [], [], [], 0, 0
    for change in changes:
        surely, possibly = _is_worse(change, metric, rule)
        if surely and change.case in samples:
            surely, possibly = _is_confirmed(change, samples[change.case], metric, rule)
            if not possibly:
                flaky.append(change.case)
            elif not surely:
                unsettled.append(change.case)
        elif surely and rule.confirm:
            unsampled += 1
        if surely:
            lost.append(change.case)
        elif possibly:
            possible += 1
    return Losses(lost, possible, flaky, unsettled, unsampled)


def with_losses(found: Measurement, losses: Losses | None) -> Measurement:
    """A rule's measurement, with the losses as that rule counts them."""
    if losses is None:
        return found
    return found._replace(
        failed=len(losses.lost), could_fail=losses.could_be_lost, flaky=len(losses.flaky)
    )


def is_lost(before: Values, now: Values, *, missing_before: bool, missing_now: bool) -> bool:
    """Whether a case always passed and no longer does, or its share of passes fell by 0.5 or more.

    `missing_before` and `missing_now` are the verdicts to assume for each side's missing ones.
    """
    passed_before, passed_now = _passes(before, missing_before), _passes(now, missing_now)
    if passed_before == len(before) and passed_now < len(now):
        return True
    # The two shares are compared over a common denominator, so that no rounding decides.
    return 2 * (passed_before * len(now) - passed_now * len(before)) >= len(before) * len(now)


def is_surely_lost(before: Values, now: Values) -> bool:
    """Whether it is lost, whatever the missing verdicts were."""
    return is_lost(before, now, missing_before=False, missing_now=True)


def could_be_lost(before: Values, now: Values) -> bool:
    """Whether some values for the missing verdicts would make it lost."""
    return is_lost(before, now, missing_before=True, missing_now=False)


def _is_worse(change: Change, metric: Metric, rule: Rule) -> tuple[bool, bool]:
    """Whether the case is lost whatever its missing values were, and whether it could be."""
    _, better, worse = change
    if rule.direction == "max":
        better, worse = worse, better
    if metric.kind == MetricKind.RATE:
        return is_surely_lost(better, worse), could_be_lost(better, worse)
    return _falls(unit_of(metric, better), unit_of(metric, worse), rule.tolerance)


def _is_confirmed(first: Change, samples: Change, metric: Metric, rule: Rule) -> tuple[bool, bool]:
    """The same, by the extra samples: those that fell, less those that rose, must be enough.

    A baseline that could not be sampled is taken to do every time as well as it did at first.
    """

    def units(values: Values) -> list[Unit]:
        return [case_unit([value], metric.low, metric.high or 0) for value in values]

    is_rate = metric.kind == MetricKind.RATE
    [assumed] = units([rule.direction == "min"]) if is_rate else [unit_of(metric, first.before)]
    sides = [units(samples.before) or [assumed] * len(samples.now), units(samples.now)]
    least = most = 0
    for better, worse in zip(*(sides[::-1] if rule.direction == "max" else sides), strict=True):
        surely_fell, may_have_fallen = _falls(better, worse, rule.tolerance)
        surely_rose, may_have_risen = _falls(worse, better, rule.tolerance)
        least += 1 if surely_fell else -may_have_risen
        most += 1 if may_have_fallen else -surely_rose
    needed = _CONFIRMING_SHARE * rule.confirm
    # A case that no sample of either side gets right is not flaky. The model may have changed.
    [now] = units([rule.direction != "min"]) if is_rate else [unit_of(metric, first.now)]
    pairs = ((each, now) if rule.direction == "min" else (now, each) for s in sides for each in s)
    has_recovered = any(_falls(*each, rule.tolerance)[0] for each in pairs)
    return least >= needed, most >= needed or not has_recovered


def _falls(start: Unit, end: Unit, tolerance: float) -> tuple[bool, bool]:
    limit = tolerance + _ROUNDING
    return start.low - end.high > limit, start.high - end.low > limit


def _passes(values: Values, missing: bool) -> int:
    return values.count(True) + (values.count(None) if missing else 0)
