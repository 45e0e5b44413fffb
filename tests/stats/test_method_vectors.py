"""The expected values of the methods for means, classifiers and corrected rates."""

import json
from pathlib import Path

import pytest

from oloproof.core.metrics import Metric
from oloproof.core.rules import Rule, RuleKind
from oloproof.policy.class_tally import ClassTally
from oloproof.policy.leniency import Confusion, tightened
from oloproof.policy.observations import ANY_CASE
from oloproof.policy.tally import Tally
from oloproof.stats import classifiers, corrected, gaffke, tries
from oloproof.stats.corrected import Share
from oloproof.stats.methods import Methods
from tests.support.classes import counted, paired

VECTORS = json.loads(Path(__file__).with_name("method_vectors.json").read_text())


def vectors(*names):
    return pytest.mark.parametrize("given", [each for name in names for each in VECTORS[name]])


def near(expected):
    return pytest.approx(expected, abs=1e-6)


def bounds(interval):
    return [interval.lower, interval.upper]


@vectors("gaffke_interval", "pairwise_net_preference")
def test_gaffke(given):
    def with_missing_at(end):
        values = dict(zip(given["values"], given["counts"], strict=True))
        values[end] = values.get(end, 0) + given["missing"]
        return gaffke.mean_interval(values, given["low"], given["high"], 0.95)

    found = [with_missing_at(given["low"]).lower, with_missing_at(given["high"]).upper]
    assert found == near(given["expected"])


@vectors("melded_interval")
def test_corrected(given):
    shares = [Share(given[k], given[n]) for k, n in (("K", "N"), ("k1", "n1"), ("k0", "n0"))]
    found = [corrected.lower_corrected(*shares, 0.025), corrected.upper_corrected(*shares, 0.025)]
    assert found == near(given["expected"])


@pytest.mark.parametrize("name", ["pass_all", "pass_any"])
def test_tries(name):
    for given in VECTORS[name]:
        assert getattr(tries, name)(given["c"], given["r"], given["k"]) == near(given["expected"])


@vectors("pass_all_3_of_5_interval")
def test_the_interval_of_pass_all(given):
    tally = Tally(Metric("m", "pass_all", of="c", k=3))
    for passes, cases in enumerate(given["cases_by_passes_0_to_5"]):
        tally.add(ANY_CASE, [True] * passes + [False] * (5 - passes), cases)
    assert bounds(tally.measure(Methods()).interval) == near(given["expected"])


@vectors("classifier")
@pytest.mark.parametrize("kind", ["precision", "recall", "f1"])
def test_a_classifier_with_missing_cases(given, kind):
    tally = ClassTally(Metric("m", kind, positive="yes"))
    cells = {"tp": ("yes", "yes"), "fp": ("no", "yes"), "fn": ("yes", "no")}
    cells |= {"miss_pos": ("yes", None), "miss_neg": ("no", None)}
    for name, (truth, predicted) in cells.items():
        tally.add(ANY_CASE._replace(expected=truth), [predicted], given[name])
    assert bounds(tally.measure(Methods()).interval) == near(given["expected"][kind])


@vectors("judge_scale")
def test_the_judges_scale(given):
    judge = Confusion(*(given[name] for name in ("tp", "fn", "fp", "tn")))
    rule = Rule("r", "m", RuleKind.INTERVAL_THRESHOLD, given["threshold"], margin=given["margin"])
    rule = tightened(rule, judge)
    assert [rule.min, rule.margin] == near(given["expected"])


@vectors("macro_f1")
def test_macro_f1(given):
    classes = [counted(*each) for each in given["classes_tp_fp_fn"]]
    assert bounds(classifiers.macro_f1_interval(classes, 0.95)) == near(given["expected"])


@vectors("f1_gain_interval")
def test_paired_f1(given):
    pairs = paired(given["cells_truth_old_new"], given["counts"])
    assert bounds(classifiers.f1_gain_interval(pairs, 0.95)) == near(given["expected"])
