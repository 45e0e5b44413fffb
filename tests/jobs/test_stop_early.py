"""`run --stop-early`."""

import shutil

import pytest

from tests.support.data import public
from tests.support.project import SAME

NINE_IN_TEN = "return -1 if given % 10 == 0 else given"


def early(project, *arguments, code):
    project.said = project("run", "--stop-early", *arguments, code=code)
    return len(project.calls())


def test_it_stops_gate_repeats_it_and_a_full_run_reuses_its_work(project):
    project.cases(1000)
    project.app(NINE_IN_TEN)
    project.policy({"min": 0.6})
    project.policy({"max_lost": 0}, file="compare.yaml")
    built = early(project, code=0)
    assert built < 200 and f"with {built} of 1,000 cases built" in project.said
    assert "predicts the whole suite's" in project.said
    gate = project("gate", "latest", "--json", code=0).json
    assert gate["stopped_early"] and gate["decisions"][0]["reasons"] == [
        "predicted_from_early_stop"
    ]
    project.policy({"min": 0.88}, file="strict.yaml")
    said = project("gate", "latest", "--policy", "strict.yaml", code=3)
    assert "(stopped_early)" in said and "too few for these rules" in said
    assert "no latest run" in project("run", "--baseline", "latest", code=2)
    assert "stopped early, so it cannot be a baseline" in project(
        "run", "--baseline", gate["run_id"], code=2
    )
    assert "stopped early" not in project("run", code=0)
    assert len(project.calls()) == 1000 - built
    assert "cannot be a baseline" in project("compare", "latest", gate["run_id"], code=2)
    assert early(project, code=0) == 0 and "[DECIDED/COMPLETE]" in project.said


@pytest.mark.parametrize(
    ("rules", "code", "stops"),
    [
        ([{"min": 0.99}], 1, True),
        ([{"max_failures": 2}, {"min": 0.89}], 1, True),
        ([{"max": 0.5}], 1, True),
        ([{"min": 0.5, "where": "input > 100"}], 0, True),
        ([{"min": 0.5, "metric": "score"}], 0, True),
        ([{"min": 0.5, "requires_manual_review": True}], 4, True),
        ([{"min": 0.5}, {"max_failures": 40}], 0, False),
        ([{"min": 0.5, "max_missing_fraction": 0}], 0, False),
        ([{"min": 0.89}], 3, False),
    ],
)
def test_the_gate_is_the_whole_suites(project, rules, code, stops):
    project.cases(400)
    project.app(NINE_IN_TEN)
    score = {
        "type": "expression",
        "criterion": "score",
        "score": "min(1, output + 1)",
        "range": [0, 1],
    }
    project.config(evaluators=[SAME, score])
    project.policy(*rules)
    assert (early(project, code=code) < 250) == stops
    project("run", code=code)


def test_crashes_count_against_a_pass_and_groups_are_built_whole(project):
    project.cases([{"input": n, "expected": n, "group_id": n // 4} for n in range(1200)])
    project.app("return given // (given % 4 > 0)")
    project.policy({"min": 0.8})
    assert early(project, code=3) == 1200
    project.app("return given")
    project.policy({"min": 0.5})
    assert early(project, code=0) < 400


def test_a_comparison_stops_on_both_sides(project):
    project.cases(1000)
    project.policy({"kind": "non_inferiority", "margin": 0.15}, file="compare.yaml")
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    project.app("return -1 if given % 2 else given")
    assert early(project, "--baseline", "git:main", code=1) < 500
    project("gate", "latest", code=1)
    project.app("return given + 0")
    assert early(project, "--baseline", "git:main", code=0) < 500
    project.policy({"max_lost": 0, "confirm": 3}, file="compare.yaml")
    project.app("return -1 if given == 7 else given")
    early(project, "--baseline", "git:main", code=1)
    assert "[DECIDED/COMPLETE]" in project.said


def test_it_needs_a_gate(project):
    assert "needs a release.yaml" in project("run", "--stop-early", code=2)


def test_gsm8k_stops_with_under_a_third_built(empty):
    shutil.copy(public("gsm8k/example_model_solutions.jsonl"), empty.root)
    empty("init", "--example", "gsm8k", code=0)
    empty.policy({"metric": "correct", "min": 0.40})
    empty("run", "--stop-early", code=0)
    assert empty.runs()[0]["spent"]["(system)"]["targets"] < 1319 / 3
    assert "742 / 1319 observed" in empty("run", code=0)


@pytest.mark.parametrize("flag", ["--force", "--recheck", "--retry-errors"])
def test_it_does_not_replace_a_part_of_the_stored_results(project, flag):
    project.policy({"min": 0.1})
    assert early(project, flag, code=2) == 0 and "Keep one of the two" in project.said


@pytest.mark.parametrize(("first", "second"), [(["--stop-early"], []), ([], ["--force"])])
def test_a_blocked_change_that_is_built_again_is_not_its_own_baseline(project, first, second):
    project.cases(200)
    project.policy({"min": 0.5})
    project.policy({"max_lost": 0}, file="compare.yaml")
    project("run", code=0)
    project.app(NINE_IN_TEN)
    project("run", *first, "--baseline", "latest", code=1)
    project("run", *second, code=0)
    project("run", "--baseline", "latest", code=1)
