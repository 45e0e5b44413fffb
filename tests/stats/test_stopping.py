"""Stopping early: the expected values, and how often it differs from the full decision."""

import json
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest

from oloproof.stats import gaffke
from oloproof.stats.stopping import first_stop, mean_wealth, passes_needed, rate_wealth

VECTORS = json.loads(Path(__file__).with_name("method_vectors.json").read_text())


@pytest.mark.parametrize("vector", VECTORS["early_stop"])
def test_the_vectors(vector):
    values = [*islice(cycle(vector["pattern"]), vector["length"])]
    bet = rate_wealth if vector["kind"] == "rate" else mean_wealth
    wealth = bet(values, vector["N"], vector["m"], 0.95)
    stop = first_stop(wealth)
    found = {
        "stop_after": stop,
        "log_wealth_at_20": wealth[19],
        "log_wealth_at_stop": stop and wealth[stop - 1],
    }
    assert found == pytest.approx(vector["expected"], abs=1e-6)


@pytest.mark.parametrize("vector", VECTORS["passes_needed"])
def test_the_passes_needed(vector):
    assert passes_needed(vector["N"], vector["m"], 0.95) == vector["expected"]


def wrong_passes(values, bet, floor, orders):
    """In how many random orders a suite that does not pass is stopped as a pass."""
    chance = np.random.default_rng(7)
    stops = (
        first_stop(bet(chance.permutation(values), len(values), floor, 0.95)) for _ in range(orders)
    )
    return sum(stop is not None for stop in stops)


@pytest.mark.parametrize(("units", "floor"), [(200, 0.75), (400, 0.5), (300, 0.9)])
def test_a_suite_that_is_one_pass_short_is_seldom_stopped_as_a_pass(units, floor):
    """That is the worst suite. A wrong FAIL is its mirror image."""
    passes = passes_needed(units, floor, 0.95) - 1
    assert wrong_passes(np.arange(units) < passes, rate_wealth, floor, 4000) <= 8


def test_nor_is_a_mean_whose_bound_just_misses_its_floor():
    values = np.random.default_rng(1).choice([0, 0.3, 0.5, 0.9, 1], 300)
    weights = dict(zip(*np.unique(values, return_counts=True), strict=True))
    floor = gaffke.lower_mean(weights, 0, 1, 0.95) + 1e-6
    assert wrong_passes(values, mean_wealth, floor, 1500) <= 3
