"""A judge that agrees with people on most rows, but passes bad answers, cannot pass a gate."""

import json
import random

import pytest

from oloproof.core.rules import Rule, RuleKind, State
from oloproof.policy.leniency import Confusion, clears_guard, tightened
from oloproof.policy.measurement import Measurement
from oloproof.policy.rules import find
from oloproof.stats.rates import rate_interval
from tests.labels.test_validation import export, label
from tests.support.server import completion, model

FLOOR = Rule("r", "m", RuleKind.INTERVAL_THRESHOLD, min=0.9)


@pytest.fixture
def labelled(project, serve):
    """Labels 100 cases. The judge fails those below `caught`, and people those below `failed`."""

    def start(caught, failed):
        server = serve(
            lambda seen: completion(seen, json.dumps({"pass": seen.tag("case")["input"] >= caught}))
        )
        project.cases([{"id": n, "input": n} for n in range(100)])
        judge = {"type": "rubric_judge", "criterion": "same", "rubric_text": "Be kind."}
        project.config(evaluators=[judge | model(server)])
        project.build()
        assert "Validated" in label(project, export(project, 100), lambda n: n >= failed)

    return start


def reasons(project, *arguments, code):
    return [each["reasons"] for each in project(*arguments, "--json", code=code).json["decisions"]]


def test_a_judge_that_always_passes_is_held(project, labelled):
    labelled(caught=0, failed=8)
    project.policy({"min": 0.95}, {"max_failures": 0})
    done = project("run", code=3)
    assert "The judge passed 8 of the 8 answers that people failed, and 92 of the 92" in done
    assert "label a run that has more failures" in done
    assert reasons(project, "gate", "latest", code=3) == [["judge_too_lenient"]] * 2
    assert "held for its judge's errors" in project("plan", "latest", code=0)
    project.policy({"min": 0.95}, require_validated_evaluators=False)
    project("run", code=0)


def test_a_hold_does_not_lift_a_manual_review(project, labelled):
    labelled(caught=0, failed=8)
    rule = {"min": 0.9, "requires_manual_review": True}
    project.policy(rule, block_on=["FAIL", "MANUAL_REVIEW"])
    project("run", code=4)


def test_limits_and_margins_are_tightened_unless_nothing_changed(project, labelled):
    labelled(caught=2, failed=8)
    project.policy({"min": 0.9}, {"min": 0.5}, {"max_failures": 2})
    assert "must be shown to be at least 97.5%" in project("run", code=3)
    assert reasons(project, "gate", "latest", code=3) == [
        ["judge_too_lenient"],
        ["lower_bound_meets_minimum"],
        ["observed_failures_within_limit"],
    ]
    kinds = ({"kind": kind, "margin": 0.08} for kind in ("non_inferiority", "equivalence"))
    project.policy(*kinds, file="compare.yaml")
    last_two = ("compare", "latest", "latest~1")
    assert reasons(project, *last_two, code=0) == [["system_unchanged"]] * 2
    project.app("return given + 0")
    project.build()
    assert reasons(project, *last_two, code=3) == [["judge_too_lenient"]] * 2
    assert "the margin is 2.0 points" in project(*last_two)


@pytest.mark.parametrize("failures", [0, 3])
def test_each_run_notes_a_judge_that_was_never_seen_to_catch_a_failure(project, labelled, failures):
    labelled(caught=failures, failed=failures)
    project.policy({"min": 0.8})
    for _ in range(2):
        assert ("nobody has seen it catch a failure" in project("run", code=0)) == (not failures)


@pytest.mark.parametrize(
    ("counts", "threshold", "bar", "margin"),
    [
        ((85, 1, 7, 7), 0.9, 0.939535, 0.014651),
        ((92, 0, 8, 0), 0.9, 1, 0),
        ((30, 0, 0, 0), 0.9, 0.9, 0.03),
        ((86, 4, 0, 10), 0.8, 0.8, 0.028667),
    ],
)
def test_limits_on_the_judges_scale(counts, threshold, bar, margin):
    rule = tightened(FLOOR._replace(min=threshold, margin=0.03), Confusion(*counts))
    assert (rule.min, rule.margin) == pytest.approx((bar, margin), abs=1e-6)
    ceiling = FLOOR._replace(min=None, max=1 - threshold)
    assert tightened(ceiling, Confusion(*counts[::-1])).max == pytest.approx(1 - bar, abs=1e-6)


def wrong_passes(true_rate, cases=1000, trials=2000):
    """How often `min: 0.9` passes without the guard, and with it."""
    chance = random.Random(1)
    good, bad = true_rate, 1 - true_rate
    weights = [good * 0.99, good * 0.01, bad * 0.5, bad * 0.5]  # In the order of Confusion.
    unguarded = guarded = 0
    for _ in range(trials):
        rows = chance.choices(range(4), weights, k=cases)
        judge = Confusion(*map(rows[:100].count, range(4)))
        agreement = rate_interval(judge.true_positives + judge.true_negatives, 100, 0, 0.95)
        interval = rate_interval(rows.count(0) + rows.count(2), cases, 0, 0.95)
        found = Measurement(interval, interval, interval, cases, 0, 0, cases)
        if agreement.lower >= 0.8 and find(FLOOR, found)[0] == State.PASS:
            unguarded += 1
            guarded += clears_guard(FLOOR, found, judge)
    return unguarded / trials, guarded / trials


def test_the_guard_makes_a_wrong_pass_rare():
    unguarded, guarded = wrong_passes(0.86)
    assert unguarded > 0.5 and guarded < 0.025


def test_the_guard_is_no_guarantee_just_under_the_threshold():
    assert 0.1 < wrong_passes(0.895)[1] < 0.35
