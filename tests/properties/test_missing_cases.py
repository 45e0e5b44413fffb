"""A value that goes missing never turns a rule's state into PASS, for any metric or rule."""

import random

import pytest

from oloproof.core.metrics import Metric
from oloproof.core.records import Case
from oloproof.core.rules import Policy, Rule, RuleKind, State
from oloproof.policy.decision import rule_on
from oloproof.policy.pair_tally import PairTally
from oloproof.policy.tally import Tally
from oloproof.stats.paired import DIRICHLET

POLICY = Policy("", (), 0.95, frozenset(["FAIL"]), frozenset(), False, DIRICHLET, 0.8, 0.8)
METRICS = {
    "rate": Metric("m"),
    "mean": Metric("m", "mean"),
    "quantile": Metric("m", "quantile", high=None, quantile=0.5),
}


def random_rule(chance, metric):
    kinds = [k for k in RuleKind if metric.kind == "rate" or not k.counts]
    kind = chance.choice(kinds[:1] if metric.quantile else kinds)
    limits = {chance.choice(["min", "max"]): chance.random()} if kind == kinds[0] else {}
    if kind in (RuleKind.NON_INFERIORITY, RuleKind.EQUIVALENCE):
        limits["margin"] = chance.uniform(0.1, 0.6)
    allowed, direction = chance.randrange(15), chance.choice(["min", "max"])
    return Rule(
        "r", "m", kind, max_failures=allowed, max_lost=allowed, direction=direction, **limits
    )


def state(rule, metric, rows):
    tally = PairTally(metric) if rule.kind.compares else Tally(metric)
    for case, now, before in rows:
        tally.add(case, now, before, False) if rule.kind.compares else tally.add(case, now)
    if rule.kind.compares:
        return rule_on(rule, POLICY, tally.measure(0.95, DIRICHLET, False).measurement).state
    return rule_on(rule, POLICY, tally.measure(0.95)).state


def random_rows(chance, metric):
    replicates, groups = chance.choice([1, 1, 3]), chance.choice([0, 0, 15])
    skills = chance.random(), chance.random()

    def side(skill):
        draws = [chance.random() for _ in range(replicates)]
        return [d < skill if metric.kind == "rate" else round(skill * d**0.3, 1) for d in draws]

    return [
        (
            Case(f"c{n}", 0, 0, {}, f"g{n % groups}" if groups else None, "", "", ""),
            *map(side, skills),
        )
        for n in range(chance.randint(10, 60))
    ]


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_nothing_passes_by_going_missing(metric):
    chance, passes = random.Random(metric.kind), 0
    for _ in range(200):
        rule, rows = random_rule(chance, metric), random_rows(chance, metric)
        share, hidden = chance.choice([0.05, 0.5]), chance.choice([min, max, None])
        holed = [
            (
                case,
                *(
                    [
                        None if chance.random() < share and (not hidden or v == hidden(s)) else v
                        for v in s
                    ]
                    for s in sides
                ),
            )
            for case, *sides in rows
        ]
        if state(rule, metric, holed) == State.PASS:
            passes += 1
            assert state(rule, metric, rows) == State.PASS, rule
    assert passes > 10
