"""The expected values of the methods for means, classifiers and corrected rates."""

import json
from pathlib import Path

import pytest

from oloproof.stats import classifiers, corrected, gaffke, tries
from oloproof.stats.classifiers import Counts
from oloproof.stats.corrected import Share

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


@vectors("macro_f1")
def test_macro_f1(given):
    classes = [Counts(*each) for each in given["classes_tp_fp_fn"]]
    assert bounds(classifiers.macro_f1_interval(classes, 0.95)) == near(given["expected"])


@vectors("f1_gain_interval")
def test_paired_f1(given):
    pairs = dict(zip(map(tuple, given["cells_truth_old_new"]), given["counts"], strict=True))
    assert bounds(classifiers.f1_gain_interval(pairs, 0.95)) == near(given["expected"])
