import random

import pytest

from oloproof.core.metrics import Metric
from oloproof.core.records import Case
from oloproof.core.rules import Policy, Rule, RuleKind
from oloproof.policy.decision import decide, rule_on
from oloproof.policy.pair_tally import PairTally
from oloproof.policy.sizes import size_for
from oloproof.policy.tally import Tally
from oloproof.stats.methods import Methods
from oloproof.stats.paired import DIRICHLET

CASE = Case("", None, None, {}, None, "", "", "")
EVERY = ("FAIL", "INSUFFICIENT_EVIDENCE", "MANUAL_REVIEW")
COUNT = {"kind": "observed_count"}
BETTER, LOSSES = {"kind": "superiority"}, {"kind": "observed_losses"}
NO_WORSE, ALIKE = {"kind": "non_inferiority", "margin": 0.1}, {"kind": "equivalence", "margin": 0.1}


def tally_of(passed, failed, missing=0):
    tally = Tally(Metric("m"))
    for value in [True] * passed + [False] * failed + [None] * missing:
        tally.add(CASE, [value])
    return tally


def pairs_of(gained, lost, tied, missing=0):
    tally = PairTally(Metric("m"))
    pairs = [(True, False)] * gained + [(False, True)] * lost + [(True, True)] * tied
    for now, before in pairs + [(None, True)] * missing:
        tally.add(CASE, [now], [before], False)
    return tally


def ruling(settings, tally, block_on=EVERY, warn_on=(), holds=()):
    rule = Rule(
        "r", "m", **settings | {"kind": RuleKind(settings.get("kind", "interval_threshold"))}
    )
    policy = Policy(
        "p", (rule,), 0.95, frozenset(block_on), frozenset(warn_on), True, DIRICHLET, 0.8, 0.8
    )
    paired = isinstance(tally, PairTally)
    found = tally.measure(Methods(), False).measurement if paired else tally.measure(Methods())
    return rule_on(rule, policy, found, holds)


@pytest.mark.parametrize(
    ("rule", "tally", "reason", "code"),
    [
        ({"min": 0.8}, tally_of(30, 0), "lower_bound_meets_minimum", 0),
        ({"min": 0.8}, tally_of(15, 15), "upper_bound_below_minimum", 1),
        ({"min": 0.8}, tally_of(27, 3), "interval_overlaps_threshold", 3),
        ({"min": 0.9}, tally_of(50, 0, 50), "interval_overlaps_threshold", 3),
        ({"max": 0.2}, tally_of(0, 30), "upper_bound_meets_maximum", 0),
        ({"max": 0.2}, tally_of(15, 15), "lower_bound_above_maximum", 1),
        ({"min": 0.1, "max": 0.6}, tally_of(15, 15), "interval_overlaps_threshold", 3),
        ({"min": 0}, tally_of(0, 0), "no_observations", 3),
        (
            {"min": 0.5, "max_missing_fraction": 0.01},
            tally_of(98, 0, 2),
            "missingness_exceeds_policy",
            3,
        ),
        (
            {"min": 0.5, "requires_manual_review": True},
            tally_of(30, 0),
            "policy_requires_review",
            4,
        ),
        (
            {"min": 0.5, "requires_manual_review": True},
            tally_of(0, 30),
            "upper_bound_below_minimum",
            1,
        ),
        (COUNT | {"max_failures": 2}, tally_of(9, 1, 1), "observed_failures_within_limit", 0),
        (COUNT | {"max_failures": 2}, tally_of(9, 3), "observed_failures_exceed_limit", 1),
        (COUNT | {"max_failures": 2}, tally_of(9, 1, 2), "missing_could_change_outcome", 3),
        (BETTER, pairs_of(8, 0, 22), "difference_above_zero", 0),
        (BETTER, pairs_of(0, 8, 22), "difference_below_zero", 1),
        (BETTER, pairs_of(8, 0, 19, 3), "interval_overlaps_zero", 3),
        (BETTER | {"direction": "max"}, pairs_of(0, 8, 22), "difference_above_zero", 0),
        (NO_WORSE, pairs_of(0, 0, 40), "lower_bound_above_margin", 0),
        (NO_WORSE, pairs_of(0, 15, 25), "upper_bound_below_margin", 1),
        (NO_WORSE, pairs_of(0, 0, 30), "interval_overlaps_margin", 3),
        (NO_WORSE | {"direction": "max"}, pairs_of(15, 0, 25), "upper_bound_below_margin", 1),
        (ALIKE, pairs_of(0, 0, 40), "interval_within_margins", 0),
        (ALIKE, pairs_of(15, 0, 25), "interval_outside_margins", 1),
        (ALIKE, pairs_of(3, 0, 37), "interval_overlaps_margins", 3),
        (LOSSES, pairs_of(5, 0, 5), "observed_losses_within_limit", 0),
        (LOSSES, pairs_of(5, 1, 5), "observed_losses_exceed_limit", 1),
        (LOSSES, pairs_of(5, 0, 5, 1), "missing_could_change_outcome", 3),
    ],
)
def test_each_reason(rule, tally, reason, code):
    found = ruling(rule, tally)
    assert (found.reasons, decide([found]).exit_code) == ((reason,), code)


@pytest.mark.parametrize(
    ("rule", "tally", "holds", "code"),
    [
        ({"min": 0.8}, tally_of(27, 3), (), 0),
        ({"min": 0.8}, tally_of(27, 2, 1), (), 0),
        ({"min": 0.8}, tally_of(27, 3), ("evaluator_not_validated",), 0),
        ({"min": 0.8}, tally_of(0, 0, 30), (), 3),
        ({"min": 0.8}, tally_of(15, 0, 15), (), 3),
        ({"max": 0.2}, tally_of(0, 15, 15), (), 3),
        ({"min": 0.8, "max_missing_fraction": 0}, tally_of(99, 0, 1), (), 3),
        ({"min": 0.8}, tally_of(0, 30), ("evaluator_not_validated",), 3),
        ({"min": 0.8, "requires_manual_review": True}, tally_of(0, 0, 30), (), 3),
        (COUNT, tally_of(29, 0, 1), (), 3),
        (NO_WORSE, pairs_of(0, 0, 15, 15), (), 3),
    ],
)
def test_what_could_not_be_measured_blocks_wherever_a_fail_would(rule, tally, holds, code):
    assert decide([ruling(rule, tally, ["FAIL"], holds=holds)]).exit_code == code


def test_warnings_and_the_rank_of_exit_codes():
    unsure, failed = ({"min": 0.8}, tally_of(27, 3)), ({"min": 0.8}, tally_of(0, 30))
    review = ({"min": 0.1, "requires_manual_review": True}, tally_of(30, 0))
    assert decide([ruling(*unsure, ["FAIL"], ["INSUFFICIENT_EVIDENCE"])])[:2] == ("WARN", 0)
    assert decide([ruling({"min": 0.8, "advisory": True}, failed[1])])[:2] == ("WARN", 0)
    assert decide([ruling(*unsure), ruling(*review)])[:2] == ("BLOCK", 4)
    assert decide([ruling(*unsure), ruling(*failed), ruling(*review)])[:2] == ("BLOCK", 1)


def test_a_case_that_goes_missing_never_brings_a_pass_or_lifts_a_block():
    chance = random.Random(5)
    for _ in range(400):
        passed, failed = chance.randint(1, 40), chance.randint(1, 10)
        rule = chance.choice(
            [{"min": chance.random()}, {"max": chance.random()}, COUNT | {"max_failures": 5}]
        )
        lost = chance.randint(0, passed), chance.randint(0, failed)
        whole = ruling(rule, tally_of(passed, failed), ["FAIL"])
        holed = ruling(rule, tally_of(passed - lost[0], failed - lost[1], sum(lost)), ["FAIL"])
        assert holed.state != "PASS" or whole.state == "PASS"
        assert holed.exit_code or not whole.exit_code


@pytest.mark.parametrize(
    ("rule", "tally", "answer"),
    [
        ({"min": 0.7}, tally_of(13, 5), ("PASS", 1632, 3348)),
        ({"max": 0.3}, tally_of(5, 13), ("PASS", 1632, 3348)),
        ({"min": 0.3}, tally_of(5, 13), ("FAIL", 1632, 3348)),
        (BETTER, pairs_of(3, 1, 16), ("PASS", 84, 168)),
        (BETTER, pairs_of(1, 3, 16), ("FAIL", 84, 168)),
        ({"min": 0.7}, tally_of(7, 3), "sits on the threshold"),
        ({"min": 0.7}, tally_of(20, 0, 10), "missing cases"),
        ({"min": 0.7222}, tally_of(13, 5), "over 1,000,000 cases"),
        ({"min": 0.7}, tally_of(30, 0), "already decided"),
    ],
)
def test_sizes(rule, tally, answer):
    sizing = size_for(ruling(rule, tally), tally)
    if isinstance(answer, str):
        assert answer in sizing.why_not
    else:
        assert (sizing.outcome, *sizing.size[:2]) == answer


def test_a_quantile_is_not_measured_on_a_case_whose_other_replicates_failed():
    tally = Tally(Metric("m", "quantile", high=None, quantile=0.5))
    tally.add(CASE, [5, None, None], 10)
    assert ruling({"max": 100}, tally).reasons == ("no_observations",)
