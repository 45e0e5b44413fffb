"""Comparing two stored runs."""

import re

import pytest

from tests.support.project import SAME

BETTER = {"kind": "superiority"}
LAST_TWO = ("compare", "latest", "latest~1")


def test_both_methods_and_a_plan(project):
    project.cases(30)
    project.app("return given if given < 22 else None")
    project.build()
    project.app("return given")
    project.build()
    project.policy(BETTER, file="compare.yaml")
    done = project(*LAST_TWO, code=0)
    assert "same: +26.7 points [+6.3, +45.9] · 30 paired · 0 missing · 0 excluded" in done
    assert "  r0  same  superiority  PASS  difference_above_zero" in done
    assert "dirichlet_paired_difference@1" in done
    project.policy(
        {"kind": "non_inferiority", "margin": 0.2, "direction": "max"},
        file="compare.yaml",
        difference_method="bounded_paired_difference@1",
    )
    document = project(*LAST_TWO, "--json", code=3).json
    assert document["decisions"][0]["method"] == "bounded_paired_difference@1"
    assert "[+1.2, +54.1]" in project("inspect", document["comparison_id"], code=0)
    assert "more cases would decide it as FAIL" in project(
        "plan", document["comparison_id"], code=0
    )


def test_only_cases_that_agree_are_paired_and_the_rest_are_counted(project):
    project.cases(6)
    project.build()
    project.edit("cases.jsonl", '"input": 1', '"input": 9')
    project.edit("cases.jsonl", '"expected": 2', '"expected": 9')
    project.edit("cases.jsonl", '"c3", "input": 3', '"new", "input": 33')
    project.build()
    done = project(*LAST_TWO, code=0)
    assert "3 paired" in done
    assert (
        "4 cases left out of the pairs: 1 with another input, 1 with another expected, "
        "1 only in the candidate, 1 only in the baseline"
    ) in done


@pytest.mark.parametrize("change", ["settings", "code"])
def test_a_metric_whose_evaluator_differs_is_refused(project, change):
    project.write("grader.py", "def grade(case): return False")
    project.config(evaluators=[{"type": "python", "criterion": "same", "callable": "grader:grade"}])
    project.policy(BETTER, file="compare.yaml")
    project.build()
    if change == "code":
        project.edit("grader.py", "False", "True")
    else:
        project.config(evaluators=[SAME])
    project.app("return given + 0")
    assert "cannot compare 'same'" in project("run", "--baseline", "latest", code=2)
    assert project.calls() == []
    project.build()
    assert "To judge the baseline's answers" in project(*LAST_TWO, code=2)


def test_an_unfinished_run_on_either_side_blocks(project):
    project.policy({"kind": "observed_losses", "max_lost": 0}, file="compare.yaml")
    project.build()
    project.build("case:c1")
    partial, whole = (run["run_id"] for run in project.runs())
    project("compare", partial, whole, code=5)
    project("compare", whole, partial, code=5)


def test_a_mean_where_lower_is_better_with_replicates_and_a_missing_case(project):
    project.cases([{"id": n, "input": n, "expected": {"label": 5}} for n in range(40)])
    error = {"type": "predictive_absolute_error", "criterion": "same", "target_range": [0, 10]}
    project.config(evaluators=[error], replicates=2)
    project.app("return {'label': 10}")
    project.build()
    project.app("return {'label': 6 + 0 / given}")
    project.policy(BETTER | {"direction": "max"}, file="compare.yaml")
    done = project("run", "--baseline", "latest", code=0)
    assert "same: -4.00 [" in done
    assert "39 paired · 1 missing" in done
    assert "gaffke" in done
    project.policy(BETTER, file="compare.yaml")
    project(*LAST_TWO, code=1)


def test_a_report_shows_the_whole_of_a_gate_that_had_two_policies(project):
    def headline(name):
        project("report", name, "--html", "r.html", code=0)
        return re.search("<title>(.*?) ·", (project.root / "r.html").read_text())[1]

    project("run", code=0)
    project.app("return given or 'wrong'")
    for failures, lost in ((1, 0), (0, 1)):
        project.policy({"max_failures": failures})
        project.policy({"max_lost": lost}, file="compare.yaml")
        project("run", "--baseline", project.runs()[-1]["run_id"], code=1)
        assert headline("latest") == headline("cmp") == "Gate: BLOCK (exit 1)"
    project("compare", "latest", "latest~2", code=0)
    assert headline("cmp") == "Gate: ALLOW (exit 0)"


def test_a_comparison_that_shows_little_says_so(project):
    project.policy({"max_failures": 0})
    project.app("return 'wrong'")
    project("run", code=1)
    done = project("run", "--baseline", "latest", code=1)
    assert "The baseline was itself blocked" in done and "No rule compares the runs" in done
    assert "The candidate is the older run" in project("compare", "latest~1", "latest", code=0)
    assert "run --baseline git:main" in project("compare", "latest", "git:main", code=2)


def test_a_comparison_names_what_differs_between_the_systems(project):
    project.write("prompt.md", "old")
    project.app("return open('prompt.md').read() and given")
    project.system(version="1")
    project.build()
    project.write("prompt.md", "new")
    project.system(version="2")
    done = project("run", "--baseline", "latest", "--markdown", "gate.md", code=0)
    changes = ['version changed ("1" → "2")', "prompt.md changed"]
    assert f"Since the baseline: {', '.join(changes)}." in done
    assert ", ".join(changes) in (project.root / "gate.md").read_text()
    assert project(*LAST_TWO, "--json").json["changes"] == changes
    assert "Since the baseline" not in project("run", "--baseline", "latest", code=0)


def test_a_rise_in_an_error_is_a_loss_and_a_rule_that_welcomes_it_is_questioned(project):
    error = {"type": "predictive_absolute_error", "target_range": [0, 9], "criterion": "same"}
    project.config(evaluators=[error | {"field": None, "expected_field": None}])
    project.build()
    assert "no comparison is called 'cmp'" in project("inspect", "cmp", code=2)
    project.app("return given + (given == 2)")
    project("run", "--baseline", "latest", code=0)
    assert "Case c2" in project("inspect", "cmp", "--failures", code=0)
    for direction, questioned in (("min", True), ("max", False)):
        project.policy({"kind": "superiority", "direction": direction}, file="compare.yaml")
        assert ("Give that rule `direction: max`" in project(*LAST_TWO)) == questioned
