"""Mistakes in a dataset that would let a gate pass on fewer or weaker cases than it seems to."""

import pytest

from oloproof.config.dataset.near_misses import is_near_miss
from tests.support.project import SAME
from tests.support.server import completion, model

LABEL = SAME | {"expected_field": "label"}


@pytest.mark.parametrize(
    "evaluator",
    [
        LABEL,
        LABEL | {"type": "contains"},
        {"type": "expression", "criterion": "same", "check": "output == expected.label"},
    ],
)
def test_a_misspelt_key_inside_expected_is_refused(project, evaluator):
    keys = ["label"] * 30 + ["lable"] * 70
    project.cases([{"input": n, "expected": {key: n}} for n, key in enumerate(keys)])
    project.config(evaluators=[evaluator])
    for command in ("check", "run"):
        done = project(command, code=2)
        assert (
            "cases.jsonl:31: 'expected.lable' is found where `same` reads 'expected.label'" in done
        )
        assert "in 70 cases" in done
    assert project.calls() == []


def test_a_misspelt_key_is_found_at_any_depth_and_in_metadata(project):
    project.cases(
        [
            {"input": 1, "expected": {"items": [{"name": 1}]}, "metadata": {"language": "de"}},
            {"input": 2, "expected": {"items": [{"Name": 2}]}, "metadata": {"langauge": "de"}},
        ]
    )
    project.config(evaluators=[SAME | {"expected_field": "items.*.name"}])
    project.policy({"max_failures": 0, "where": "metadata.language == 'de'"})
    done = project("run", code=2)
    assert "cases.jsonl:2: 'expected.items.*.Name'" in done
    assert "cases.jsonl:2: 'metadata.langauge' is found where the rule `r0` reads" in done


def test_a_similar_key_that_has_its_own_meaning_is_allowed(project):
    rows = [{"input": 1, "expected": {"label": 1}}, {"input": 2, "expected": {"labels": 2}}]
    project.cases(rows)
    other = SAME | {"criterion": "other", "expected_field": "labels"}
    for evaluators in ([LABEL, other], [LABEL | {"where": "input == 1"}]):
        project.config(evaluators=evaluators)
        project("check", code=0)
    project.config(evaluators=[LABEL])
    project("check", code=2)
    project.cases([*rows, {"input": 3, "expected": {"label": 3, "labels": 3}}])
    project("check", code=0)


def test_what_is_a_near_miss():
    assert all(is_near_miss(key, "label") for key in ("lable", "labl", "labels", "lavel", "Label "))
    others = [("min_len", "max_len"), ("answer1", "answer2"), ("x", "y"), ("level", "label")]
    assert not any(is_near_miss(*pair) for pair in others)


@pytest.mark.parametrize(("rubric", "code"), [("It matches the reference.", 2), ("Be right.", 0)])
def test_a_reference_that_the_judge_would_never_see_is_named(project, serve, rubric, code):
    server = serve(lambda seen: completion(seen, '{"pass": true}'))
    project.cases([{"input": n, "expected_output": n} for n in range(2)])
    judge = {"type": "rubric_judge", "criterion": "same", "rubric_text": rubric}
    project.config(evaluators=[judge | model(server)])
    for command in ("check", "run"):
        assert "expected: expected_output}" in project(command, code=code)
    project.config(dataset={"path": "cases.jsonl", "expected": "expected_output"})
    assert "unused" not in project("run", code=0)


def test_some_rows_with_their_answer_under_another_name_are_refused(project):
    project.cases([{"input": 1, "expected": 1}, {"input": 2, "expected_output": 3}])
    assert "cases.jsonl:2: the case has no 'expected'" in project("run", code=2)


def test_copied_cases_are_counted_unless_they_are_grouped(project):
    rows = [{"input": n % 3, "expected": n % 3} for n in range(60)]
    project.cases(rows)
    for command in ("check", "run", "run"):
        done = project(command, code=0)
        assert "57 of 60 cases are copies" in done and "`group_id`" in done
    project.cases([row | {"group_id": row["input"]} for row in rows])
    assert "copies" not in project("run", code=0)
