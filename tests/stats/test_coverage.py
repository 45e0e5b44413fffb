"""A false pass is a lower bound above the truth. None may be likelier than 2.5%."""

import math

import numpy as np
import pytest
from scipy.special import betaincinv, gammaln, xlogy
from scipy.stats import binom

from oloproof.core.metrics import Metric
from oloproof.core.records import Case
from oloproof.policy.tally import Tally
from oloproof.stats.methods import Methods
from oloproof.stats.paired import lower_difference
from oloproof.stats.rates import lower_bound

NOMINAL = 0.025
TRIALS = 600
SIMULATED = NOMINAL + 3 * math.sqrt(NOMINAL * (1 - NOMINAL) / TRIALS)


@pytest.mark.parametrize("size", [5, 18, 100, 1000])
def test_rates_by_enumeration(size):
    """The error peaks just below each bound, so those are all the rates that need trying."""
    bounds = np.array([lower_bound(k, size, 0.95) for k in range(size + 1)])
    chances = [
        binom.pmf(np.arange(size + 1), size, p)[bounds > p].sum() for p in bounds[1:] - 1e-12
    ]
    assert 0.0249 < max(chances) <= NOMINAL + 1e-9


@pytest.mark.parametrize("size", [10, 30, 100])
def test_paired_rates_by_enumeration(size):
    tables = np.array([(b, c, size - b - c) for b in range(size + 1) for c in range(size - b + 1)])
    bounds = np.array([lower_difference(*table, 0.95) for table in tables.tolist()])
    ways = gammaln(size + 1) - gammaln(tables + 1).sum(axis=1)
    edges = np.unique(bounds[bounds > -1]) - 1e-9
    worst = 0
    for truth in edges[:: 1 + len(edges) // 300]:
        wrong = bounds > truth
        for discordant in np.linspace(abs(truth), 1, 25):
            chances = np.array([discordant + truth, discordant - truth, 2 - 2 * discordant]) / 2
            worst = max(
                worst, np.exp(ways[wrong] + xlogy(tables[wrong], chances).sum(axis=1)).sum()
            )
    assert 0.02 < worst <= NOMINAL + 1e-6


def errors(metric, truth, draw):
    """How often each bound is wrong. `draw` gives a trial's cases, as (group, replicates)."""
    chance, wrong = np.random.default_rng(7), np.zeros(2)
    for _ in range(TRIALS):
        tally = Tally(metric)
        for number, (group, values) in enumerate(draw(chance)):
            tally.add(Case(str(number), None, None, {}, group, "", "", ""), values)
        _, lower, upper, _ = tally.measure(Methods()).interval
        wrong += [lower is not None and lower > truth, upper is not None and upper < truth]
    return wrong / TRIALS


@pytest.mark.parametrize(
    ("truth", "sample"),
    [
        (0.2, lambda chance: chance.beta(0.5, 2, 40)),
        (0.855, lambda chance: 0.9 * (chance.random(40) < 0.95)),
    ],
    ids=["skewed", "rare zeros"],
)
def test_means(truth, sample):
    assert (
        max(errors(Metric("m", "mean"), truth, lambda c: [(None, [v]) for v in sample(c)]))
        <= SIMULATED
    )


def test_means_whose_worst_cases_go_missing():
    def draw(chance):
        return [(None, [value if value > 0.3 else None]) for value in chance.random(100)]

    assert max(errors(Metric("m", "mean"), 0.5, draw)) <= SIMULATED


@pytest.mark.parametrize("quantile", [0.5, 0.95])
def test_quantiles_with_correlated_replicates(quantile):
    def draw(chance):
        return [(None, [value] * 3) for value in chance.exponential(1, 100)]

    metric = Metric("m", "quantile", high=None, quantile=quantile)
    assert max(errors(metric, -math.log(1 - quantile), draw)) <= SIMULATED


def test_grouped_replicates():
    def draw(chance):
        rates = chance.beta(0.4, 0.1, 30)
        return [
            (str(g), (chance.random(5) < rate).tolist())
            for g, rate in enumerate(rates)
            for _ in range(2)
        ]

    assert max(errors(Metric("m"), 0.8, draw)) <= SIMULATED


@pytest.mark.parametrize("total", [1, 2, 7, 100, 3001, 1_000_000])
def test_the_bound_on_a_rate_is_the_beta_quantile(total):
    for passes in {1, max(1, total // 3), max(1, total - 1), total}:
        for confidence in (0.5, 0.95, 0.999999):
            wanted = betaincinv(passes, total - passes + 1, (1 - confidence) / 2)
            assert lower_bound(passes, total, confidence) == pytest.approx(wanted, abs=1e-10)
