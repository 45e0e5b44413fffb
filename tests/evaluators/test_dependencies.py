"""`requires` and `verdicts`, by which one evaluator depends on another."""

import csv
import json

import pytest

from tests.labels.test_validation import export, label
from tests.support.server import completion, model

EVEN = {"type": "expression", "criterion": "even", "check": "output in [0, 2]"}
SIZE = {"type": "expression", "criterion": "size", "score": "output", "range": [0, 3]}


def check(criterion, text, **settings):
    return {"type": "expression", "criterion": criterion, "check": text} | settings


def column(project, criterion):
    """Each case's verdict or score, or its status if it has neither."""
    cells = (result["judgments"][criterion] for result in project.results().values())
    return [
        next((c[key] for key in ("passed", "score") if c.get(key) is not None), c["status"])
        for c in cells
    ]


@pytest.fixture
def judge(serve):
    server = serve(lambda seen: completion(seen, json.dumps({"pass": True})))
    block = {"type": "rubric_judge", "criterion": "kind", "rubric_text": "Be kind."}
    return server, block | model(server)


def test_a_judge_is_paid_only_for_the_cases_that_pass_what_it_requires(project, judge):
    server, kind = judge
    project.config(evaluators=[kind | {"requires": ["even"]}, EVEN])
    project.build()
    assert (len(server.taken()), column(project, "kind")) == (2, [True, False, True, False])
    assert "it requires `even`, which failed" in project("inspect", "latest", "--case", "c1")
    project.config(evaluators=[kind, EVEN])
    project.build()
    assert (len(server.taken()), column(project, "kind")) == (2, [True] * 4)
    project.config(evaluators=[kind | {"requires": ["even"]}, EVEN | {"check": "output == 3"}])
    project.build()
    assert (server.taken(), column(project, "kind")) == ([], [False, False, False, True])


def test_a_missing_requirement_is_missing_an_excluded_one_is_met_and_a_fail_comes_first(project):
    odd = check("odd", "1 / output > 0", where="input != 3")
    project.config(
        evaluators=[
            odd,
            check("after", "true", requires=["odd"]),
            check("never", "false"),
            SIZE | {"requires": ["odd", "never"], "range": [-1, 3]},
            check("last", "true", requires=["after"]),
        ]
    )
    project.build(code=5)
    assert column(project, "after") == column(project, "last") == ["ERROR", True, True, True]
    assert column(project, "size") == [-1] * 4


def test_a_crash_counts_for_each_criterion_as_its_own_setting_says(project):
    project.app("return 1 // given")
    after = check("after", "true", requires=["even"])
    project.config(evaluators=[EVEN | {"on_execution_error": "fail"}, after])
    project.build(code=5)
    assert (column(project, "even")[0], column(project, "after")[0]) == (False, "ERROR")


def test_an_expression_reads_verdicts_and_reruns_only_where_one_changed(project):
    both = check("both", "verdicts.even and verdicts['size'] > 0")
    project.config(evaluators=[both, EVEN, SIZE])
    project.build()
    assert column(project, "both") == [False, False, True, False]
    project.config(evaluators=[both, EVEN | {"check": "output in [0, 2, 3]"}, SIZE])
    needs = {t["name"]: t["needs"] for t in project("explain", "--json", code=0).json["targets"]}
    assert needs["judge:both/c1"] == ["case:c1", "judge:even/c1", "judge:size/c1"]
    project.build()
    assert "judgment 7 hit/5 miss" in project.said
    assert column(project, "both") == [False, False, True, True]


def test_naming_a_judge_builds_those_that_it_needs_and_no_others(project):
    project.config(evaluators=[EVEN, SIZE, check("both", "verdicts.even")])
    assert project.build("judge:both/c2") == 1
    assert "judgment 0 hit/2 miss" in project.said


PYTHON = """
def named(case):
    return _both(case)

def _both(c):
    return c.verdicts["even"] and c.verdicts.get("size") > 0

def whole(case):
    return len(case.verdicts) == 2

def unrelated(case):
    result = type("Result", (), {"verdicts": [True]})
    return result.verdicts[0]

def hidden(case):
    import helper
    return helper.peek(case) or case.verdicts["size"] > 9
"""


@pytest.mark.parametrize(
    ("function", "verdicts"),
    [
        ("named", [False, False, True, False]),
        ("whole", [True] * 4),
        ("unrelated", [True] * 4),
        ("hidden", ["ERROR"] * 4),
    ],
)
def test_a_python_evaluator_gets_the_verdicts_that_its_source_reads(project, function, verdicts):
    project.write("checks.py", PYTHON)
    project.write("helper.py", "def peek(case): return case.verdicts.get('even', True)")
    python = {"type": "python", "criterion": "own", "callable": f"checks:{function}"}
    project.config(evaluators=[EVEN, SIZE, python, check("later", "true")])
    project.build(code=5 if "ERROR" in verdicts else 0)
    assert column(project, "own") == verdicts
    assert ("the verdict 'even' was not worked out first" in project.said) == ("ERROR" in verdicts)


@pytest.mark.parametrize(
    ("evaluators", "words"),
    [
        ([check("a", "verdicts.b"), check("b", "true", requires=["a"])], "depend on one another"),
        ([check("a", "true", requires=["a"])], "a → a"),
        ([EVEN, check("a", "true", requires=["evne"])], "Did you mean 'even'?"),
        ([EVEN, check("a", "verdicts.evne")], "Did you mean 'even'?"),
        ([SIZE, check("a", "true", requires=["size"])], "'size' is a score"),
        ([check("a", "len(verdicts) > 0"), EVEN], "there are none yet"),
        ([EVEN, check("a", "true", where="verdicts.even")], "`verdicts` cannot be read here"),
    ],
)
def test_a_mistake_is_exit_2_before_any_call(project, evaluators, words):
    project.config(evaluators=evaluators)
    assert project.build(code=2) == 0
    assert words in project.said
    assert project.said.err.startswith("oloproof.yaml:")


@pytest.mark.parametrize(
    "derived", [check("same", "verdicts.kind"), check("same", "true", requires=["kind"])]
)
def test_a_check_that_rests_on_a_model_judge_waits_for_its_validation(project, judge, derived):
    project.config(evaluators=[judge[1], derived])
    project.policy({"max_failures": 0})
    done = project("run", code=3)
    assert "evaluator_not_validated" in done
    assert "--criterion kind" in done


def test_a_check_that_rests_on_a_lenient_judge_is_held_with_it(project, judge):
    project.cases([{"id": n, "input": n} for n in range(100)])
    project.config(evaluators=[judge[1] | {"criterion": "same"}, check("all", "verdicts.same")])
    project.build()
    assert "Validated" in label(project, export(project, 100), lambda n: n >= 8)
    project.policy({"metric": "all", "min": 0.95})
    assert "judge_too_lenient" in project("run", code=3)


def test_people_label_only_the_cases_that_the_judge_saw(project, judge):
    project.config(evaluators=[EVEN, judge[1] | {"criterion": "same", "requires": ["even"]}])
    project.build()
    export(project, 4)
    with open(project.root / "s.csv", encoding="utf-8-sig", newline="") as sheet:
        cells = {cell for row in csv.reader(sheet) for cell in row}
    assert cells & {"c0", "c1", "c2", "c3"} == {"c0", "c2"}


def test_runs_do_not_compare_if_a_criterion_that_theirs_rests_on_changed(project):
    project.policy({"max_lost": 0}, file="compare.yaml")
    project.config(evaluators=[EVEN, check("same", "verdicts.even")])
    project("run", code=0)
    project.config(evaluators=[EVEN | {"check": "true"}, check("same", "verdicts.even")])
    assert "cannot compare 'same'" in project("run", "--baseline", "latest", code=2)


def test_a_rule_that_a_failed_requirement_would_help_is_refused(project):
    project.config(evaluators=[EVEN, SIZE | {"requires": ["even"]}])
    project.policy({"metric": "size", "max": 2})
    assert "would help it pass" in project("run", code=2)
