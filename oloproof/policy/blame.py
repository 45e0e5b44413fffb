"""Which cases count against a rule or a metric. The terminal, pytest and the page all ask here."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from oloproof.core.metrics import MetricKind
from oloproof.core.rules import Rule, State
from oloproof.expr import Expression
from oloproof.policy.alignment import aligned, is_pair
from oloproof.policy.assessment import Assessment
from oloproof.policy.measurement import Query
from oloproof.policy.observations import Observation, Records, observations, selects


class Concern(NamedTuple):
    """A figure whose cases are wanted."""

    query: Query
    compares: bool = False  # It is a change from the baseline.
    has_ceiling: bool = False  # A rule says that high values are the bad ones.

    @classmethod
    def of(cls, rule: Rule) -> "Concern":
        has_ceiling = rule.min is None and rule.max is not None
        return cls(Query(rule.metric, rule.where), rule.kind.compares, has_ceiling)


def lower_is_better(assessment: Assessment) -> set[str]:
    """The metrics that are declared so, or that a rule holds down."""
    rules = [each.rule for each in assessment.decision.rulings] if assessment.decision else []
    held_up = {r.metric for r in rules if r.min is not None or r.kind.compares}
    held_down = {r.metric for r in rules if r.direction == "max"}
    held_down |= {r.metric for r in rules if r.max is not None} - held_up
    return held_down | {each.name for each in assessment.run.metrics if each.lower_is_better}


def changed_cases(assessment: Assessment, worse_only: bool, criterion: str | None) -> list[str]:
    """The cases of a comparison that moved, those that got worse first."""
    assert assessment.comparison is not None
    rulings = assessment.decision.rulings if assessment.decision else ()
    held_down = lower_is_better(assessment)
    worse, better, wavered = [], [], []
    exceeded = {r.rule.metric for r in rulings if r.state != State.PASS}
    for query, difference in assessment.comparison.paired.differences.items():
        # Usage moves in nearly every case, so those are listed only if a rule objects to it.
        is_noise = assessment.metric(query.metric).source and query.metric not in exceeded
        if is_noise or criterion not in (None, query.metric):
            continue
        flipped = query.metric in held_down
        worse += difference.up if flipped else difference.down
        better += difference.down if flipped else difference.up
        wavered += difference.wavered
    losses = assessment.comparison.paired.losses.values()
    confirmed = {case for each in losses for case in each.lost}
    worse.sort(key=lambda case: case not in confirmed)
    return [*dict.fromkeys(worse if worse_only else worse + better + wavered)]


def blamed(
    records: Records, assessment: Assessment, concern: Concern
) -> Iterator[tuple[float, Observation]]:
    """Each case that counts against it, with a rank that is lowest for the worst.

    Those are the missing cases and, for a change, the cases that got worse. For a verdict they are
    the ones that failed. Every score counts, since an average has no line between good and bad.
    """
    metric = assessment.metric(concern.query.metric)
    where = Expression(concern.query.where) if concern.query.where else None
    sign = -1 if metric.lower_is_better or concern.has_ceiling or metric.source else 1
    worse = _worse(assessment, concern.query) if concern.compares else {}
    for found, is_missing_before in _cases(records, assessment, concern):
        if not selects(where, found.case) or (values := found.values(metric)) is None:
            continue
        known = [value for value in values if value is not None]
        if found.case.id in worse:
            yield worse[found.case.id], found
        elif len(known) < len(values) or is_missing_before:
            yield math.inf if concern.compares else -math.inf, found
        elif not concern.compares:
            worst = min(sign * value for value in known)
            if not isinstance(known[0], bool) or worst < max(sign, 0):
                yield worst, found


def undecided_cases(records: Records, assessment: Assessment, criterion: str | None) -> list[str]:
    """The pairs that are missing on either side, where a rule that compares them did not pass."""
    rulings = assessment.decision.rulings if assessment.decision else ()
    rules = (r.rule for r in rulings if r.state != State.PASS and r.rule.kind.compares)
    concerns = dict.fromkeys(Concern.of(rule) for rule in rules if criterion in (None, rule.metric))
    found = (each for concern in concerns for each in blamed(records, assessment, concern))
    return [*dict.fromkeys(each.case.id for rank, each in found if rank == math.inf)]


def _cases(
    records: Records, assessment: Assessment, concern: Concern
) -> Iterator[tuple[Observation, bool]]:
    """The cases that a figure counts, each with whether the baseline is missing its value."""
    if not (concern.compares and assessment.comparison):
        yield from ((found, False) for found in observations(assessment.run, records))
        return
    metric, baseline = assessment.metric(concern.query.metric), assessment.comparison.baseline
    has_values = metric.kind != MetricKind.PREFERENCE
    for new, old in aligned((assessment.run, baseline), records):
        if new and old and is_pair(new, old):
            yield new, has_values and None in (old.values(metric) or ())


def _worse(assessment: Assessment, query: Query) -> dict[str, int]:
    """The ids of the cases that got worse, each with its place."""
    assert assessment.comparison is not None
    difference = assessment.comparison.paired.differences.get(query)
    is_usage = assessment.metric(query.metric).source is not None
    ids = (
        difference.up if difference and is_usage else changed_cases(assessment, True, query.metric)
    )
    return {case: place for place, case in enumerate(ids)}
