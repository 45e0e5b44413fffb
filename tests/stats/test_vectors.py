"""Values from a separate implementation of the same formulas."""

import json
from collections import Counter
from pathlib import Path

import pytest

from oloproof.core.metrics import Metric
from oloproof.core.records import Case
from oloproof.policy.pair_tally import PairTally
from oloproof.policy.tally import Tally
from oloproof.stats import sizing
from oloproof.stats.betting import BOUNDED_DIFFERENCE, BOUNDED_MEAN
from oloproof.stats.methods import Methods
from oloproof.stats.paired import DIRICHLET, chance_at_most
from oloproof.stats.rates import wilson_interval
from oloproof.stats.sequences import Stream, paired_sequence

VECTORS = json.loads(Path(__file__).with_name("stat_vectors.json").read_text())
CASE = Case("", None, None, {}, None, "", "", "")
RATE = Metric("m")


def vectors(name):
    rows = [(v["inputs"], v["confidence"], v["outputs"]) for v in VECTORS[name]]
    return pytest.mark.parametrize(("given", "confidence", "wanted"), rows)


def check(interval, wanted):
    assert interval[:3] == pytest.approx(
        [wanted[k] for k in ("estimate", "lower", "upper")], abs=1e-6
    )


def measured(metric, values, missing, confidence):
    tally = Tally(metric)
    for value in values + [None] * missing:
        tally.add(CASE, [value])
    return tally.measure(Methods(confidence, BOUNDED_MEAN)).interval


def paired(metric, pairs, missing, confidence, method):
    tally = PairTally(metric)
    for now, before in pairs + [(None, metric.high)] * missing:
        tally.add(CASE, [now], [before], False)
    return tally.measure(Methods(confidence, BOUNDED_MEAN, method), False).measurement.interval


def verdicts(given):
    counts = {(True, False): given["gained"], (False, True): given["lost"]}
    return [*Counter(counts | {(True, True): given["pairs"] - sum(counts.values())}).elements()]


@vectors("rate")
def test_rate(given, confidence, wanted):
    values = [n < given["successes"] for n in range(given["observed"])]
    check(measured(RATE, values, given["missing"], confidence), wanted)


@vectors("wilson")
def test_wilson(given, confidence, wanted):
    check(wilson_interval(given["successes"], given["observed"], confidence), wanted)


@vectors("paired_rate_dirichlet")
def test_paired_rate(given, confidence, wanted):
    check(paired(RATE, verdicts(given), given["missing"], confidence, DIRICHLET), wanted)


@vectors("paired_rate_betting")
def test_paired_rate_by_betting(given, confidence, wanted):
    check(paired(RATE, verdicts(given), given["missing"], confidence, BOUNDED_DIFFERENCE), wanted)


@vectors("paired_rate_sequence")
def test_paired_rate_as_a_sequence(given, confidence, wanted):
    changes = Counter(now - before for now, before in verdicts(given))
    check(paired_sequence(Stream(changes, given["missing"], low=-1), confidence), wanted)


@vectors("paired_rate_p_value")
def test_p_value(given, confidence, wanted):
    counts = given["gained"], given["lost"], given["pairs"] - given["gained"] - given["lost"]
    found = chance_at_most(given["null_difference_at_most"], *counts)
    assert found == pytest.approx(wanted["p_value"], abs=1e-6)


@vectors("mean_betting")
def test_mean(given, confidence, wanted):
    check(
        measured(
            Metric("m", "mean", *given["range"]), given["values"], given["missing"], confidence
        ),
        wanted,
    )


@vectors("paired_mean_betting")
def test_paired_mean(given, confidence, wanted):
    pairs = [(max(change, 0), max(-change, 0)) for change in given["differences"]]
    metric = Metric("m", "mean", 0, given["range"][1])
    check(paired(metric, pairs, given["missing"], confidence, DIRICHLET), wanted)


@vectors("quantile")
def test_quantile(given, confidence, wanted):
    metric = Metric("m", "quantile", high=None, quantile=given["q"])
    check(measured(metric, given["values"], given["missing"], confidence), wanted)


@vectors("plan_rate")
def test_size_for_a_rate(given, confidence, wanted):
    rate, threshold = given["successes"] / given["observed"], given["threshold"]
    if given["direction"] == "max":
        rate, threshold = 1 - rate, 1 - threshold
    for power in (50, 80):
        size = sizing.rate_size(rate, threshold, given["observed"], confidence, power / 100)
        assert size[:2] == (wanted["plug_in_first"], wanted[f"total_{power}_power"])
    reached = sizing.rate_power(size.powered, rate, threshold, confidence)
    assert reached == pytest.approx(wanted["power_at_total_80"], abs=1e-6)
    stable = wanted["plug_in_stable"]
    decides = [
        round(n * rate) >= sizing.passes_needed(n, threshold, confidence)
        for n in range(stable - 1, stable + 99)
    ]
    assert decides == [False] + [True] * 99


@vectors("plan_paired_rate")
def test_size_for_pairs(given, confidence, wanted):
    chances = given["p_gained"], given["p_lost"], given["lower_bound_must_clear"]
    for power in (50, 80):
        size = sizing.paired_size(*chances, 1, confidence, power / 100)
        assert size.powered == wanted[f"total_{power}_power"]
    reached = sizing.paired_power(size.powered, *chances, confidence)
    assert reached == pytest.approx(wanted["power_at_total_80"], abs=1e-6)
