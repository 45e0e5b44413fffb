"""A value that goes missing never turns a rule's state into PASS, for any metric or rule."""

import random

import pytest

from oloproof.config.rule_fit import misfit
from oloproof.core.metrics import Metric
from oloproof.core.records import Case
from oloproof.core.rules import Policy, Rule, RuleKind, State
from oloproof.policy.class_tally import ClassTally
from oloproof.policy.decision import rule_on
from oloproof.policy.losses import Change, count_losses, with_losses
from oloproof.policy.pair_kinds import pair_tally
from oloproof.policy.tally import Tally
from oloproof.stats.methods import Methods
from oloproof.stats.paired import DIRICHLET

POLICY = Policy("", (), 0.95, frozenset(["FAIL"]), frozenset(), False, DIRICHLET, 0.8, 0.8)
METRICS = [
    Metric("m"),
    Metric("m", "mean"),
    Metric("m", "quantile", high=None, quantile=0.5, source="latency_ms"),
    Metric("m", "total", high=None, source="cost_usd"),
    Metric("m", "pass_all", of="c", k=2),
    Metric("m", "pass_any", of="c", k=2),
    Metric("m", "preference", -1, 1),
    Metric("m", "macro_f1"),
    *(Metric("m", kind, positive="a") for kind in ("precision", "recall", "f1")),
]
SCORED = ("mean", "quantile", "total", "preference")


def random_rule(chance, metric):
    while True:
        kind, limits = chance.choice([*RuleKind]), {}
        if kind in (RuleKind.INTERVAL_THRESHOLD, RuleKind.OBSERVED_THRESHOLD):
            limits[chance.choice(["min", "max"])] = chance.random()
        if kind in (RuleKind.NON_INFERIORITY, RuleKind.EQUIVALENCE):
            limits["margin"] = chance.uniform(0.1, 0.6)
        allowed, direction = chance.randrange(15), chance.choice(["min", "max"])
        limits |= {"max_failures": allowed, "max_lost": allowed, "max_increase": chance.random()}
        rule = Rule("r", "m", kind, direction=direction, **limits)
        if not misfit(rule, metric) and (metric.kind != "total" or kind.compares):
            return rule


def label(case, is_right):
    """A wrong prediction is another class, or one that is made up."""
    wrong = f"made up {case.id}" if case.id.endswith("7") else "b" if case.expected == "a" else "a"
    return None if is_right is None else case.expected if is_right else wrong


def state(rule, metric, rows):
    if not rule.kind.compares:
        tally = ClassTally(metric) if metric.counts_classes else Tally(metric)
        for case, now, _ in rows:
            tally.add(case, [label(case, each) for each in now] if metric.counts_classes else now)
        return rule_on(rule, POLICY, tally.measure(Methods())).state
    tally = pair_tally(metric)
    for case, now, before in rows:
        tally.add(case, now, [0.0] if metric.kind == "preference" else before, "")
    found = tally.measure(Methods(), False).measurement
    if rule.kind.counts:
        found = with_losses(found, count_losses(tally.changes, metric, rule, {}))
    return rule_on(rule, POLICY, found).state


def random_rows(chance, metric):
    replicates, groups = 3 if metric.k else chance.choice([1, 1, 3]), chance.choice([0, 0, 15])
    skills = chance.random(), chance.random()

    def side(skill):
        draws = [chance.random() for _ in range(replicates)]
        return [round(skill * d**0.3, 1) if metric.kind in SCORED else d < skill for d in draws]

    def case(number):
        group = f"g{number % groups}" if groups else None
        return Case(f"c{number}", 0, chance.choice("abc"), {}, group, "", "x", "")

    return [(case(number), *map(side, skills)) for number in range(chance.randint(10, 60))]


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.kind)
def test_nothing_passes_by_going_missing(metric):
    chance, passes = random.Random(metric.kind), 0

    def holed(values, share, hidden):
        targets = values if hidden is None else [hidden(values)]
        return [None if chance.random() < share and v in targets else v for v in values]

    for _ in range(120):
        rule, rows = random_rule(chance, metric), random_rows(chance, metric)
        holes = chance.choice([0.01, 0.05, 0.5]), chance.choice([min, max, None])
        damaged = [(case, *(holed(side, *holes) for side in sides)) for case, *sides in rows]
        if state(rule, metric, damaged) == State.PASS:
            passes += 1
            assert state(rule, metric, rows) == State.PASS, rule
    assert passes > 5


@pytest.mark.parametrize("metric", METRICS[:2], ids=lambda metric: metric.kind)
def test_no_loss_is_cleared_by_a_missing_sample(metric):
    chance, rule = random.Random(1), Rule("r", "m", RuleKind.OBSERVED_LOSSES, confirm=5)
    cleared = 0

    def is_cleared(before, now):
        lost, samples = [Change("c", [True], [False])], {"c": Change("c", before, now)}
        return count_losses(lost, metric, rule, samples).flaky == ["c"]

    for _ in range(2000):
        sides = [[chance.random() < rate for _ in range(5)] for rate in (0.8, 0.2)]
        if is_cleared(*([None if chance.random() < 0.2 else v for v in side] for side in sides)):
            cleared += 1
            assert is_cleared(*sides)
    assert cleared > 100
