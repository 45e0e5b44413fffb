"""What a rule would find on the whole suite, from a run that has built only a part of it."""

from collections.abc import Iterator, Sequence
from math import fsum
from typing import NamedTuple

from oloproof.core.canonical import digest
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case, Status
from oloproof.core.rules import Rule, RuleKind, State
from oloproof.core.runs import SYSTEM, Run
from oloproof.expr import Expression
from oloproof.policy.alignment import aligned, is_pair
from oloproof.policy.leniency import Confusion, clears_guard, tightened
from oloproof.policy.measurement import Measurement
from oloproof.policy.observations import Observation, Records, observations, selects
from oloproof.policy.pairing import without_outages
from oloproof.policy.rules import find
from oloproof.policy.units import unit_of
from oloproof.stats.methods import Methods
from oloproof.stats.stopping import first_stop, mean_wealth, rate_wealth

PREDICTED = "predicted_from_early_stop"
UNSETTLED = "stopped_early"

_AVERAGES = (MetricKind.RATE, MetricKind.MEAN, MetricKind.PASS_ALL, MetricKind.PASS_ANY)


class Forecast(NamedTuple):
    """The state that a rule would have on the whole suite."""

    state: State  # INSUFFICIENT_EVIDENCE if the cases built so far do not say.
    reason: str


class _Member(NamedTuple):
    """One case's value from 0 to 1, with its errors at their lowest and at their highest."""

    case: Case
    low: float
    high: float
    is_built: bool


class _Sample(NamedTuple):
    """The units that come before the first unbuilt one."""

    lows: list[float]
    highs: list[float]
    units: int
    is_binomial: bool


def rank_of(run: Run, case: Case) -> str:
    """A case's place in the random order in which an early-stopping run builds its units."""
    unit = ["case", case.id] if case.group_id is None else ["group", case.group_id]
    return digest([run.identities[SYSTEM], unit])


def forecast(
    rule: Rule,
    found: Measurement,
    runs: Sequence[Run],
    records: Records,
    methods: Methods,
    judge: Confusion | None,
) -> Forecast:
    """Decide a rule on a run that stopped early.

    `found` counts the unbuilt cases as missing. `runs` are the run, and then any baseline.
    """
    unsettled, metric = (
        Forecast(State.INSUFFICIENT_EVIDENCE, UNSETTLED),
        runs[0].metric(rule.metric),
    )
    if rule.corrected or metric.kind == MetricKind.PREFERENCE:
        return unsettled  # Each needs a step that follows a whole run.
    state, reason = find(rule, found)
    allowed = rule.max_missing_fraction
    may_pass = allowed is None or found.missing_fraction <= allowed
    if state == State.FAIL:
        return unsettled if rule.confirm else Forecast(state, reason)  # A loss may prove flaky.
    if state == State.PASS and may_pass and (judge is None or clears_guard(rule, found, judge)):
        return Forecast(state, reason)
    # The bet on a mean predicts the default methods' bounds, and no others.
    if (
        rule.kind.is_observed
        or metric.kind not in _AVERAGES
        or methods != Methods(methods.confidence)
    ):
        return unsettled
    members = (
        _pairs(rule, metric, runs, records)
        if rule.kind.compares
        else _cases(rule, metric, runs[0], records)
    )
    sample = _sample(runs[0], [*members], metric.kind == MetricKind.RATE and not rule.kind.compares)
    floor, ceiling = _limits(rule, metric)
    if _is_above(sample, ceiling, methods) or _is_below(sample, floor, methods):
        return Forecast(State.FAIL, PREDICTED)
    floor, ceiling = _limits(rule if judge is None else tightened(rule, judge), metric)
    is_inside = (floor is None or _is_above(sample, floor, methods)) and (
        ceiling is None or _is_below(sample, ceiling, methods)
    )
    if is_inside and may_pass and (judge is None or judge.separation > 0):
        return Forecast(State.PASS, PREDICTED)
    return unsettled


def _limits(rule: Rule, metric: Metric) -> tuple[float | None, float | None]:
    """The floor and the ceiling between which the rule passes, on the scale from 0 to 1."""
    if not rule.kind.compares:
        low, span = metric.low, metric.largest_change
        floor, ceiling = rule.min, rule.max
    else:
        low, span = -metric.largest_change, 2 * metric.largest_change
        is_two_sided = rule.kind == RuleKind.EQUIVALENCE
        floor = -rule.margin if is_two_sided or rule.direction == "min" else None
        ceiling = rule.margin if is_two_sided or rule.direction == "max" else None
    return (
        None if floor is None else (floor - low) / span,
        None if ceiling is None else (ceiling - low) / span,
    )


def _is_above(sample: _Sample, limit: float | None, methods: Methods) -> bool:
    """Whether the whole suite's lower bound is predicted to be above the limit."""
    if limit is None or not (0 < limit < 1 and sample.lows):
        return False
    wealth = rate_wealth if sample.is_binomial else mean_wealth
    return first_stop(wealth(sample.lows, sample.units, limit, methods.confidence)) is not None


def _is_below(sample: _Sample, limit: float | None, methods: Methods) -> bool:
    mirrored = sample._replace(lows=[1 - value for value in sample.highs])
    return limit is not None and _is_above(mirrored, 1 - limit, methods)


def _sample(run: Run, members: list[_Member], is_rate: bool) -> _Sample:
    """Cached cases and quick ones are no random sample, so only an unbroken prefix counts."""
    units: dict[str, list[_Member]] = {}
    for member in members:
        units.setdefault(rank_of(run, member.case), []).append(member)
    lows, highs = [], []
    for _, unit in sorted(units.items()):
        if not all(member.is_built for member in unit):
            break
        lows.append(fsum(member.low for member in unit) / len(unit))
        highs.append(fsum(member.high for member in unit) / len(unit))
    return _Sample(
        lows, highs, len(units), is_rate and run.replicates == 1 and len(units) == len(members)
    )


def _cases(rule: Rule, metric: Metric, run: Run, records: Records) -> Iterator[_Member]:
    where = Expression(rule.where) if rule.where else None
    for found in observations(run, records):
        if (values := found.values(metric)) is not None and selects(where, found.case):
            low, high, _ = unit_of(metric, values)
            shares = ((end - metric.low) / metric.largest_change for end in (low, high))
            yield _Member(found.case, next(shares), next(shares), _is_built(found, metric))


def _pairs(rule: Rule, metric: Metric, runs: Sequence[Run], records: Records) -> Iterator[_Member]:
    where, span = Expression(rule.where) if rule.where else None, metric.largest_change
    for new, old in aligned(runs, records):
        if new is None or old is None or not is_pair(new, old) or not selects(where, new.case):
            continue
        if (now := new.values(metric)) is None or (before := old.values(metric)) is None:
            continue
        ours = unit_of(metric, now)
        theirs = unit_of(
            metric, without_outages(before, old, records) if metric.errors_fail else before
        )
        low, high = ours.low - theirs.high, ours.high - theirs.low
        if ours.seen is None or theirs.seen is None:
            low, high = -span, span
        is_built = _is_built(new, metric) and _is_built(old, metric)
        yield _Member(new.case, (low + span) / (2 * span), (high + span) / (2 * span), is_built)


def _is_built(found: Observation, metric: Metric) -> bool:
    return all(cell.status != Status.NOT_BUILT for cell in found.judgments(metric.criterion))
