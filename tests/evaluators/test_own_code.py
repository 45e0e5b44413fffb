"""Python and command evaluators: reasons, settings, thresholds, and judges that people validate."""

import json

import pytest

from tests.support.labels import label
from tests.support.server import completion, model

PYTHON = {"type": "python", "criterion": "same", "callable": "checks:check"}


def verdicts(project):
    found = (result["judgments"]["same"] for result in project.results().values())
    return [
        (each["score"] if each["passed"] is None else each["passed"], each["note"])
        for each in found
    ]


def test_each_form_of_a_functions_verdict(project):
    project.cases(7)
    project.write(
        "checks.py",
        """
        def check(case):
            assert case.output != 4, "four is out"
            assert case.output != 5
            forms = [True, (False, "a pair"), {"pass": True, "reason": case.config["why"]}, {}]
            return forms[case.output] if case.output < 4 else None
        """,
    )
    project.config(evaluators=[PYTHON | {"config": {"why": "as set"}}])
    project("build", code=5)
    assert verdicts(project) == [
        (True, None),
        (False, "a pair"),
        (True, "as set"),
        (None, "it gave an object with no 'pass'"),
        (False, "four is out"),
        (False, "assert case.output != 5 failed"),
        (None, "it gave null instead of true or false"),
    ]
    project.write(
        "checks.py",
        "def check(case): return [False, {'pass': False, 'score': 1}, 0][case.input % 3]",
    )
    project.config(evaluators=[PYTHON | {"range": [-1, 1]}])
    project("build", code=0)
    assert verdicts(project)[:3] == [(-1, None), (-1, None), (0, None)]
    project.env["PYTHONOPTIMIZE"] = "1"
    assert "a failing `assert` would pass" in project("build", "--recheck", code=2)


def test_a_program_gets_the_case_and_the_calls_that_it_names(project):
    project.app(
        "current_case().messages([{'role': 'assistant', 'tool_calls': [{'name': 'f'}] * given}])"
    )
    project.write(
        "check.py",
        """
        import json, sys
        case = json.load(sys.stdin)
        calls = len(case["tool_calls"])
        sys.exit(3) if calls == 3 else print(json.dumps({"score": calls, "reason": case["config"]}))
        """,
    )
    block = {"type": "command", "criterion": "same", "command": ["python3", "check.py"]}
    block |= {"range": [0, 5], "inputs": ["check.py"], "config": {"a": 1}}
    project.config(evaluators=[block])
    project("build", code=5)
    assert verdicts(project) == [
        *((n, '{"a": 1}') for n in range(3)),
        (None, "the command exited with status 3"),
    ]
    project.edit("check.py", "calls == 3", "calls == 9")
    assert "judgment 0 hit/4 miss" in project("build", code=0)
    project.write("unrelated.txt", "")
    assert "judgment 4 hit/0 miss" in project("build", code=0)
    project.config(evaluators=[block | {"model_judge": True, "inputs": []}])
    assert "List them under `inputs`" in project("check", code=2)


def test_an_edit_to_a_code_judge_needs_new_labels(project):
    project.cases(20)
    project.write("checks.py", "def check(case): return case.output > 1")
    project.config(evaluators=[PYTHON | {"model_judge": True}])
    project.policy({"min": 0.5})
    assert "evaluator_not_validated" in project("run", code=3)
    label(project, "same", 20, lambda row: int(row["input"]) > 1)
    project("run", code=0)
    assert "Validated" in project("evaluators", "validate", "same")
    project.edit("checks.py", "> 1", "> -1")
    assert "Not validated" in project("evaluators", "validate", "same")
    assert "evaluator_not_validated" in project("run", code=3)


def test_a_new_threshold_calls_no_judge_and_needs_new_labels(project, serve):
    server = serve(lambda seen: completion(seen, json.dumps({"score": seen.tag("case")["input"]})))
    judge = {"type": "rubric_judge", "criterion": "same", "rubric_text": "Be kind."} | model(server)
    after = {"type": "expression", "criterion": "after", "check": "true", "requires": ["same"]}
    project.cases(20)
    project.policy({"min": 0.3})

    def run(threshold, code):
        project.config(evaluators=[judge | {"range": [0, 20], "threshold": threshold}, after])
        return project("run", code=code)

    assert run(4, code=3).out.count("16 / 20 observed") == 2
    label(project, "same", 20, lambda row: int(row["input"]) >= 4)
    run(4, code=0)
    assert "same: it scored 3" in project("inspect", "latest", "--failures")
    assert run(1, code=3).out.count("19 / 20 observed") == 2
    assert len(server.taken()) == 20
    assert "so 0 would pass or fail them all" in run(0, code=2)


@pytest.mark.parametrize(("threshold", "passes"), [(0, 1), (2, 3)])
def test_an_error_passes_at_or_below_its_threshold(project, threshold, passes):
    error = {"type": "predictive_absolute_error", "target_range": [0, 9], "threshold": threshold}
    project.app("return {'label': 0}")
    project.cases([{"input": n, "expected": {"label": n}} for n in range(4)])
    project.config(evaluators=[error | {"criterion": "near"}])
    assert f"{passes} / 4 observed" in project("run", code=0).out


def test_an_expressions_failure_shows_what_it_read_and_tags_each_get_a_slice(project):
    tags = [["a", "b", "a"], "['b']", [], "a"]
    project.cases(
        [{"input": n, "expected": 2, "metadata": {"tags": t}} for n, t in enumerate(tags)]
    )
    project.app("return {'items': [7] * given}")
    check = "exists(output.items) and len(output.items) == expected"
    project.config(evaluators=[{"type": "expression", "check": check}], slices=["metadata.tags"])
    project("run", code=0)
    shown = "does not hold: output.items is [7], expected is 2, so it compared 1 == 2"
    assert shown in project("inspect", "latest", "--failures")
    slices = project("inspect", "latest", "--json").json["slices"]
    assert {s["value"]: s["cases"]["observed"] for s in slices} == {"a": 2, "b": 2, "(none)": 1}
