"""The error rates of the methods for means, classifiers, corrected rates and `confirm`."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, multinomial

from oloproof.core.labels import Draw, Drawn, Label, Labels
from oloproof.core.metrics import Metric
from oloproof.core.rules import Rule, RuleKind
from oloproof.policy.class_tally import ClassTally
from oloproof.policy.correction import Judged, corrected
from oloproof.policy.losses import Change, count_losses
from oloproof.policy.measurement import NOTHING
from oloproof.policy.observations import ANY_CASE
from oloproof.policy.tally import Tally
from oloproof.stats import betting, classifiers, gaffke
from oloproof.stats.corrected import Share, lower_corrected
from oloproof.stats.methods import Methods
from oloproof.stats.rates import rate_interval
from tests.support.classes import counted, paired

NOMINAL = 0.025


def allowed(trials):
    return NOMINAL + 3 * math.sqrt(NOMINAL * (1 - NOMINAL) / trials)


def tables_of(size):
    return np.array([(a, b, size - a - b) for a in range(size + 1) for b in range(size - a + 1)])


def worst_error(size, lower_of, truth_of):
    """The highest chance of a lower bound above the truth, over a grid of three-way splits."""
    tables = tables_of(size)
    lowers = np.array([lower_of(*table) for table in tables.tolist()])
    splits = (each for each in tables_of(40) / 40 if each[0])
    return max(multinomial.pmf(tables, size, p)[lowers > truth_of(*p)].sum() for p in splits)


@pytest.mark.parametrize(("size", "middle"), [(5, 0.5), (12, 0.1), (12, 0.9), (25, 0.5)])
def test_gaffke_by_enumeration(size, middle):
    def lower(high, between, low):
        return gaffke.lower_mean({1: high, middle: between, 0: low}, 0, 1, 0.95)

    assert 0.015 < worst_error(size, lower, lambda p, q, _: p + middle * q) <= NOMINAL


def test_gaffke_equals_the_rates_bound_and_is_never_wider_than_betting():
    chance = np.random.default_rng(3)
    for size in (1, 7, 60, 3000):
        passes = chance.binomial(size, 0.7)
        found = gaffke.mean_interval({1: passes, 0: size - passes}, 0, 1, 0.95)
        assert found[:3] == pytest.approx(rate_interval(passes, size, 0, 0.95)[:3], abs=1e-7)
        scores = Counter(chance.beta(2, 1, size).tolist())
        ours, theirs = (each.mean_interval(scores, 0, 1, 0.95) for each in (gaffke, betting))
        assert theirs.lower <= ours.lower < ours.estimate < ours.upper <= theirs.upper


@pytest.mark.parametrize(
    ("interval", "truth"),
    [
        (classifiers.precision_interval, lambda tp, fp, fn: tp / (tp + fp)),
        (classifiers.recall_interval, lambda tp, fp, fn: tp / (tp + fn)),
        (classifiers.f1_interval, lambda tp, fp, fn: 2 * tp / (2 * tp + fp + fn)),
    ],
    ids=["precision", "recall", "f1"],
)
def test_classifiers_by_enumeration(interval, truth):
    assert 0.015 < worst_error(25, lambda *c: interval(counted(*c), 0.95).lower, truth) <= NOMINAL


def test_f1_with_groups_and_replicates_that_err_together():
    """Half of the cases are positive, and each prediction is right four times in five."""
    chance, trials, wrong = np.random.default_rng(6), 150, np.zeros(2)
    for _ in range(trials):
        tally = ClassTally(Metric("m", "f1", positive="1"))
        for group, skill in enumerate(chance.beta(0.8, 0.2, 30)):
            for truth in chance.integers(2, size=2).tolist():
                said = [
                    str(truth if is_right else 1 - truth) for is_right in chance.random(3) < skill
                ]
                tally.add(ANY_CASE._replace(expected=truth, group_id=str(group)), said)
        _, lower, upper, _ = tally.measure(Methods()).interval
        assert upper - lower < 0.5
        wrong += [lower > 0.8, upper < 0.8]
    assert max(wrong) / trials <= allowed(trials)


def test_macro_f1():
    shares = np.array([[40, 5, 1], [3, 30, 4], [2, 5, 10]]) / 100

    def interval(table):
        hits = table.diagonal()
        counts = zip(hits, table.sum(0) - hits, table.sum(1) - hits, strict=True)
        return classifiers.macro_f1_interval([counted(*each) for each in counts], 0.95)

    truth, draws = interval(shares).estimate, np.random.default_rng(5).multinomial
    found = [interval(table.reshape(3, 3)) for table in draws(120, shares.ravel(), 1000)]
    assert sum(each.lower > truth for each in found) <= 25
    assert sum(each.upper < truth for each in found) <= 25


def test_paired_f1():
    cells = [*product((False, True), repeat=3)]
    shares = np.array([40, 4, 3, 3, 6, 5, 9, 30]) / 100
    truth = classifiers.f1_gain(paired(cells, shares))
    tables = np.random.default_rng(5).multinomial(150, shares, 1000).tolist()
    tests = [classifiers.gain_test(paired(cells, each), 0.95) for each in tables]
    assert sum(p_value(truth) <= NOMINAL for p_value in tests) <= 25
    assert sum(p_value(truth - 0.2) <= NOMINAL for p_value in tests[:100]) > 70


@pytest.mark.parametrize("kind", ["pass_all", "pass_any"])
def test_tries_of_cases_that_differ_in_difficulty(kind):
    chance, trials, wrong = np.random.default_rng(9), 200, 0
    for _ in range(trials):
        tally = Tally(Metric("m", kind, of="c", k=2))
        for rate in chance.random(25):
            tally.add(ANY_CASE, (chance.random(4) < rate).tolist())
        wrong += tally.measure(Methods()).interval.lower > (1 / 3 if kind == "pass_all" else 2 / 3)
    assert wrong / trials <= allowed(trials)


def test_a_net_preference_whose_two_orders_mostly_agree():
    values = [-1, -0.5, 0, 0.5, 1]
    tables = np.random.default_rng(2).multinomial(40, [0.45, 0.03, 0.04, 0.03, 0.45], 2000)
    chances = [
        gaffke.chance_mean_at_most(0, dict(zip(values, t, strict=True)), -1, 1) for t in tables
    ]
    assert 0.005 < np.mean(np.array(chances) <= NOMINAL) <= NOMINAL


def test_a_corrected_rate_by_enumeration():
    """Every result of judging 8 cases and labelling 4 of them, over a grid of judges."""
    size, labels = 8, 4

    def results():
        for passed, drawn in product(range(size + 1), range(labels + 1)):
            ways = math.comb(passed, drawn) * math.comb(size - passed, labels - drawn)
            for kept, overturned in product(range(drawn + 1), range(labels - drawn + 1)):
                shares = Share(passed, size), Share(kept, drawn), Share(overturned, labels - drawn)
                if ways:
                    yield ways / math.comb(size, labels), lower_corrected(*shares, NOMINAL), shares

    chances, lowers, shares = map(np.array, zip(*results(), strict=True))
    worst = 0
    for rates in product(np.linspace(0, 1, 11), repeat=3):
        truth = rates[0] * rates[1] + (1 - rates[0]) * rates[2]
        likelihood = chances * binom.pmf(shares[..., 0], shares[..., 1], rates).prod(axis=1)
        assert likelihood.sum() == pytest.approx(1)
        worst = max(worst, likelihood[lowers > truth].sum())
    assert 0.005 < worst <= NOMINAL


def test_a_corrected_rate_with_a_lenient_judge_whose_bad_answers_go_missing():
    chance, trials, wrong, truth = np.random.default_rng(4), 40, 0, 0.8
    for _ in range(trials):
        good = chance.random(400) < truth
        seen = good[good | (chance.random(400) < 0.5)]
        verdicts = chance.random(len(seen)) < np.where(seen, 0.99, 0.5)
        rows = tuple(Drawn(str(n), str(n), bool(verdicts[n])) for n in range(100))
        labels = Labels(
            [Draw("d", "m", "judge", "answers", "run", 0, None, "", rows)],
            [Label("d", str(n), bool(seen[n]), "", "", "") for n in range(100)],
        )
        judged = Judged("judge", "answers", Share(int(verdicts.sum()), len(seen)), None)
        found = NOTHING._replace(observed=len(seen), missing=400 - len(seen))
        lower = corrected(found, judged, labels, 0.95).interval.lower
        assert lower > 0.55
        wrong += lower > truth
    assert wrong <= 1


def test_confirm_blocks_few_harmless_edits_of_a_flaky_suite():
    """Each of 15 flaky cases is a coin toss, so a quarter of them are lost at first."""
    rule, lost = Rule("r", "m", RuleKind.OBSERVED_LOSSES, confirm=5), [Change("c", [True], [False])]

    def blocks(before, now):
        return not count_losses(lost, Metric("m"), rule, {"c": Change("c", before, now)}).flaky

    tosses = [*map(list, product((False, True), repeat=5))]
    confirmed = np.mean([blocks(*sides) for sides in product(tosses, repeat=2)])
    assert confirmed == 12 / 1024
    assert 1 - (1 - confirmed / 4) ** 15 < 0.044
    assert blocks([True] * 5, [False] * 5)
