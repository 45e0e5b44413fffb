"""The one decision: each rule's state, and from those the gate's action and the exit code."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from oloproof.core.rules import Policy, Rule, RuleKind, State
from oloproof.errors import Exit
from oloproof.policy.alignment import too_few_pairs
from oloproof.policy.forecast import UNSETTLED, Forecast
from oloproof.policy.leniency import Confusion, clears_guard
from oloproof.policy.measurement import NOTHING, Measurement
from oloproof.policy.rules import could_have_failed, find
from oloproof.stats.methods import Methods

_UNSURE = State.INSUFFICIENT_EVIDENCE
_EXITS = {
    State.FAIL: Exit.FAIL,
    State.MANUAL_REVIEW: Exit.MANUAL_REVIEW,
    State.INSUFFICIENT_EVIDENCE: Exit.INSUFFICIENT_EVIDENCE,
}


class Action(StrEnum):
    """What the gate does."""

    ALLOW = "ALLOW"
    WARN = "WARN"
    BLOCK = "BLOCK"


class Ruling(NamedTuple):
    """How one rule was decided, and on what evidence."""

    rule: Rule
    state: State
    reasons: tuple[str, ...]
    measurement: Measurement
    methods: Methods
    statistical_state: State  # Its state, were there no hold and no review.
    action: Action
    exit_code: Exit
    judge: Confusion | None = None  # Set if the metric rests on a validated pass/fail judge.


class Decision(NamedTuple):
    """The gate's action and exit code, with each rule's ruling."""

    action: Action
    exit_code: Exit
    rulings: tuple[Ruling, ...]


UNFINISHED = Decision(Action.BLOCK, Exit.UNFINISHED, ())


def methods_of(policy: Policy) -> Methods:
    return Methods(policy.confidence_level, policy.mean_method, policy.difference_method)


def rule_on(
    rule: Rule,
    policy: Policy,
    measurement: Measurement,
    hold_reasons: Sequence[str] = (),
    unchanged: str = "",
    judge: Confusion | None = None,
    forecast: Forecast | None = None,
) -> Ruling:
    """Decide one rule.

    `hold_reasons` has one for each model that the metric rests on and people have not validated.
    `unchanged` is the reason, if there is one, for which a comparison's sides cannot differ.
    `judge` has the label counts of the metric's judge, if it is validated.
    `forecast` stands in for the measurement's finding, if the run stopped early.
    """
    statistical_state, reason = find(rule, measurement)
    # An outage must not pass `block_on: [FAIL]`, so what could not be measured blocks as FAIL does.
    unmeasured = statistical_state != State.PASS and could_have_failed(rule, measurement)
    if forecast is not None:
        (statistical_state, reason), unchanged = forecast, ""
        unmeasured = statistical_state != State.PASS
    if unchanged and rule.kind in (RuleKind.NON_INFERIORITY, RuleKind.EQUIVALENCE):
        statistical_state, reason, unmeasured = State.PASS, unchanged, False
    allowed = rule.max_missing_fraction
    if statistical_state != State.FAIL and too_few_pairs(
        measurement.pairs, measurement.possible_pairs
    ):
        statistical_state, reason, unmeasured = _UNSURE, "too_few_pairs", True
    elif reason == UNSETTLED:
        pass  # It says why so much is missing.
    elif measurement.interval.estimate is None:
        statistical_state, reason, unmeasured = _UNSURE, "no_observations", True
    elif (
        statistical_state != State.FAIL
        and allowed is not None
        and measurement.missing_fraction > allowed
    ):
        statistical_state, reason, unmeasured = _UNSURE, "missingness_exceeds_policy", True

    guarded = statistical_state == State.PASS and not (unchanged or forecast)
    if guarded and judge is not None and not clears_guard(rule, measurement, judge):
        hold_reasons = [*hold_reasons, "judge_too_lenient"]
    state = statistical_state
    standing: tuple[str, ...] = (reason,)
    needs_review = rule.requires_manual_review and statistical_state != State.FAIL
    if hold_reasons and policy.require_validated_evaluators:
        kept = standing if reason in ("no_observations", "too_few_pairs") else ()
        state, standing = _UNSURE, (*kept, *hold_reasons)
    elif needs_review:
        kept = standing if statistical_state != State.PASS else ()
        state, standing = State.MANUAL_REVIEW, ("policy_requires_review", *kept)

    # Each way in which the rule can count, and the exit code that it gives if that one blocks.
    counts_as: dict[State, Exit] = {state: _EXITS[state]} if state != State.PASS else {}
    if statistical_state == _UNSURE:
        counts_as.setdefault(_UNSURE, Exit.INSUFFICIENT_EVIDENCE)
    if needs_review:
        counts_as.setdefault(State.MANUAL_REVIEW, Exit.MANUAL_REVIEW)
    if unmeasured:
        counts_as.setdefault(State.FAIL, Exit.INSUFFICIENT_EVIDENCE)
    blocking = [code for each, code in counts_as.items() if each in policy.block_on]
    action, code = Action.ALLOW, Exit.OK
    if blocking and not rule.advisory:
        action, code = Action.BLOCK, blocking[0]
    elif (rule.advisory and counts_as) or policy.warn_on.intersection(counts_as):
        action = Action.WARN
    methods = methods_of(policy)
    return Ruling(
        rule, state, standing, measurement, methods, statistical_state, action, code, judge
    )


def not_isolated(rule: Rule, policy: Policy) -> Ruling:
    """A rule whose baseline borrowed. Like any that measured nothing, it blocks as FAIL does."""
    return rule_on(rule, policy, NOTHING)._replace(reasons=("baseline_not_isolated",))


def decide(rulings: Sequence[Ruling]) -> Decision:
    assert rulings, "a policy with nothing to decide is an error, never an ALLOW"
    codes = {ruling.exit_code for ruling in rulings}
    code = next((code for code in _EXITS.values() if code in codes), Exit.OK)
    warns = any(ruling.action == Action.WARN for ruling in rulings)
    action = Action.BLOCK if code else Action.WARN if warns else Action.ALLOW
    return Decision(action, code, tuple(rulings))
