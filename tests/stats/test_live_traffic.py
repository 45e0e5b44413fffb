"""Seeded canaries, with a look after every request."""

import random

import pytest

from oloproof.core.live import Kind
from oloproof.live.tally import Tally
from oloproof.live.verdicts import regression
from oloproof.stats.sequences import Stream, shown_worse, two_arm_sequence

MARGIN = 0.05
SCORES = {
    "all or nothing": lambda chance, mean: float(chance.random() < mean),
    "errors": lambda chance, mean: float(chance.random() < mean),
    "graded": lambda chance, mean: round(mean + chance.uniform(-0.1, 0.1), 2),
}


def rolled_back(seed, scores, old, new):
    """Within 2,000 judged requests an arm."""
    chance, tally = random.Random(seed), Tally()
    for _ in range(2000):
        for arm, mean in ((tally.baseline, old), (tally.candidate, new)):
            counted = arm.unit_successes if scores == "errors" else arm.unit_qualities
            counted.add(SCORES[scores](chance, mean))
            if regression(Kind.CANARY, tally, MARGIN):
                return True
    return False


@pytest.mark.parametrize(
    ("scores", "old"), [("all or nothing", 0.55), ("errors", 1), ("graded", 0.85)]
)
def test_a_candidate_at_the_margin_is_seldom_rolled_back_and_a_bad_one_always(scores, old):
    assert sum(rolled_back(seed, scores, old, old - MARGIN) for seed in range(40)) <= 2
    assert all(rolled_back(seed, scores, old, old - 0.2) for seed in range(40))


def test_the_quick_look_agrees_with_the_interval():
    chance, outcomes = random.Random(1), set()
    for _ in range(200):
        new, old = (
            Stream(
                {chance.random(): chance.randrange(1, 200) for _ in range(3)}, chance.randrange(3)
            )
            for _ in range(2)
        )
        outcomes.add(worse := shown_worse(new, old, MARGIN, 0.95))
        assert worse == (two_arm_sequence(new, old, 0.95).upper < -MARGIN)
    assert outcomes == {True, False}


def test_quick_failures_do_not_condemn_a_candidate_whose_answers_are_still_out():
    tally = Tally()
    tally.baseline.unit_successes.seen.update({1: 980, 0: 20})
    tally.candidate.unit_successes.seen.update({0: 20})
    assert regression(Kind.CANARY, tally, MARGIN)
    tally.candidate.awaited = 980
    assert not regression(Kind.CANARY, tally, MARGIN)
