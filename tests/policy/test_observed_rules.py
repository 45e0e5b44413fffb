"""Rules on a dataset's own figures, and the rate that people would give."""

import json
import re

import pytest

from oloproof.errors import ConfigError
from tests.support.labels import label
from tests.support.server import completion, model

USES = "current_case().usage(input_tokens={tokens}, cost_usd=0.01)\nreturn given"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("return given or 'wrong'", 0, "with no promise about other cases: r0"),
        (
            "return given if given > 1 else 'wrong'",
            1,
            "same is 50.0% here; it must be at least 75%",
        ),
        ("return given // given * given", 0, "observed_value_within_limit"),
        (
            "return given // given * given + (given == 3) - (given == 0)",
            3,
            "1 missing case left out",
        ),
    ],
)
def test_observed_min_takes_missing_cases_at_their_worst(project, body, code, words):
    project.app(body)
    project.policy({"observed_min": 0.75}, block_on=["FAIL"])
    assert words in project("run", code=code)


def test_max_increase_limits_totals_and_quantiles(project):
    project.config(
        metrics=[{"id": "top", "type": "quantile", "quantile": 0.99, "source": "input_tokens"}]
    )
    project.app(USES.format(tokens=100))
    project("run", code=0)
    first = project.runs()[0]["run_id"]
    rules = [{"metric": name, "max_increase": 0.2} for name in ("input_tokens", "top", "cost_usd")]
    project.policy(*rules, file="compare.yaml")

    def states(tokens):
        project.app(USES.format(tokens=tokens))
        project("run", "--baseline", first)
        return [each["state"][:4] for each in project("gate", "latest", "--json").json["decisions"]]

    assert states(120) == ["PASS", "PASS", "PASS"]
    assert states("160 if given == 3 else 100") == ["PASS", "FAIL", "PASS"]
    assert "top changed by +60.0%; it must be at most +20.0%." in project("gate", "latest", code=1)
    assert "Case c3" in project("inspect", "cmp", "--failures", code=0)
    project("report", "cmp", "--html", "report.html", code=0)
    assert states("100 if given else None") == ["INSU", "INSU", "PASS"]
    assert states("900 if given else None") == ["FAIL", "FAIL", "PASS"]
    for price, code in ((2, 1), (1, 2)):
        project.config(pricing=[{"model": "m", "input_per_mtok": price, "output_per_mtok": 0}])
        done = project(
            "run", "--baseline", project.runs()[0]["run_id"] if code == 2 else first, code=code
        )
    assert "the price of 'm' differs between the runs" in done
    assert "is decided on these 4 cases alone" in project("plan", code=0)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"metric": "cost_usd", "max": 1}, "a metric only for `max_increase`"),
        ({"max_increase": 0.1}, "max_increase limits usage"),
        ({"observed_min": 80}, "Did you mean 0.8?"),
        ({"min": 0.5, "confirm": 5}, "'confirm' means nothing in a rule of kind"),
        ({"max_lost": 0, "tolerance": 0.1}, "passes or fails, and has no score"),
        ({"metric": "p", "kind": "superiority"}, "for whose change there is no valid interval"),
        ({"metric": "p", "max_lost": 0}, "no single case is lost"),
        ({"metric": "p", "min": 0.5, "corrected": True}, "only a pass rate can be corrected"),
    ],
)
def test_a_rule_that_does_not_fit_its_metric(project, compile_project, rule, words):
    precision = {"type": "predictive_precision", "criterion": "p"}
    project.config(evaluators=[*project.settings["evaluators"], precision])
    project.policy(rule)
    with pytest.raises(ConfigError, match=re.escape(words)):
        compile_project()


def test_mean_method_keeps_the_betting_bound(project):
    score = {"type": "expression", "criterion": "same", "score": "output", "range": [0, 30]}
    project.config(evaluators=[score])
    project.cases(30)
    lowers = {}
    for method in ("gaffke@1", "bounded_mean_betting@1"):
        project.policy({"min": 13}, mean_method=method)
        project("run", code=3)
        [decision] = project("gate", "latest", "--json").json["decisions"]
        [size] = project("plan", "latest", "--json", code=0).json["rules"]
        lowers[decision["method"]] = (decision["interval"]["lower"], -size["total"])
    assert all(a > b for a, b in zip(*lowers.values(), strict=True))


def test_a_corrected_rule_rests_on_labels_of_this_very_run(project, serve):
    """The judge passes everything, and people fail every fifth answer."""
    server = serve(lambda seen: completion(seen, json.dumps({"pass": True})))
    judge = {"type": "rubric_judge", "criterion": "same", "rubric_text": "Be kind."}
    project.config(evaluators=[judge | model(server)])
    project.cases(100)
    project.policy({"min": 0.6, "corrected": True})
    assert "none is of this run's answers" in project("run", code=3)

    def person(row):
        return "fail" if int(row["input"]) % 5 == 0 else "pass"

    label(project, "same", 100, person)
    assert "same, corrected" in project("run", code=0)
    project.policy({"min": 0.9, "corrected": True})
    assert "Corrected by 100 labels, same is 80.0% [" in project("gate", "latest", code=1)
    project.policy({"min": 0.8, "corrected": True, "where": "input % 5 != 0"})
    project("gate", "latest", code=0)
    label(project, "same", 100, lambda row: "fail" if int(row["input"]) < 30 else "", "passed")
    project("gate", "latest", code=1)
    project.app("return given or 'changed'")
    project.policy({"min": 0.9, "corrected": True}, block_on=["FAIL"])
    assert "no_observations" in project("run", code=3)
    project("review", "latest", "--criterion", "same", "--sample", "100", typed="q", code=0)
    assert "99 labels · 1 blank" in project("gate", "latest", code=1)
    project.app("return -1 - given")
    project("run", code=3)
    project("review", "latest", "--criterion", "same", typed="nq", code=0)
    assert "1 label · 29 blank" in project("gate", "latest", code=3)
    project.config(replicates=2)
    assert "cannot be corrected, because the cases have replicates" in project("run", code=2)
