import random

import pytest

from oloproof.core.experiments import DIMENSIONS, JUDGED, Alert
from oloproof.core.records import Case
from oloproof.experiments.alerts import find_alerts, holm
from oloproof.experiments.scores import Scored

CASES = [Case(str(n), None, None, {}, None, "", "", "") for n in range(60)]
WEIGHTS = dict.fromkeys(DIMENSIONS, 1)


def sheet(chance, rate, verdicts):
    def score():
        return (
            100 * (chance.random() < rate) if verdicts else 100 * chance.betavariate(rate, 1 - rate)
        )

    return {
        c.id: Scored(c, {name: [score()] for name in JUDGED}, True, chance.uniform(1, 2), None)
        for c in CASES
    }


@pytest.mark.parametrize("verdicts", [False, True], ids=["scores", "passes"])
def test_three_unchanged_variants_on_five_dimensions_rarely_alert_and_a_real_drop_does(verdicts):
    chance = random.Random(11)

    def alerts(*rates):
        sheets = {str(n): sheet(chance, rate, verdicts) for n, rate in enumerate(rates)}
        return find_alerts(
            sheets, sheet(chance, 0.7, verdicts), DIMENSIONS, JUDGED * verdicts, WEIGHTS, 0
        )

    assert sum(bool(alerts(0.7, 0.7, 0.7)) for _ in range(200)) <= 10
    assert {alert.variant for alert in alerts(0.7, 0.2, 0.7)} == {"1"}


def test_holm_steps_down_and_stops_at_the_first_that_fails():
    tests = [Alert(str(p), "", 0, p) for p in (0.02, 0.005, 0.008, 0.013)]
    assert [(alert.variant, alert.p_value) for alert in holm(tests, 0.025)] == [
        ("0.005", 0.02),
        ("0.008", 0.024),
    ]
