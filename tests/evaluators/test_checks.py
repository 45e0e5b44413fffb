import pytest

from oloproof.core.records import Case
from oloproof.core.values import ABSENT
from oloproof.graph.actions import Answer

EXCLUDED, MISSING = "excluded", "missing"
LABEL = {"field": "label"}
ERROR = {"target_range": [1, 5]}


@pytest.mark.parametrize(
    ("kind", "settings", "output", "expected", "verdict"),
    [
        ("exact_match", {}, " a\n", "a", True),
        ("exact_match", {"strip": False}, " a", "a", False),
        ("exact_match", {"casefold": True}, "STRASSE", "straße", True),
        ("exact_match", {}, 1, "1", False),
        ("exact_match", {}, True, 1, False),
        ("exact_match", {}, None, None, True),
        ("exact_match", {}, "a", ABSENT, EXCLUDED),
        ("exact_match", LABEL, {"label": "a"}, {"other": "a"}, EXCLUDED),
        ("exact_match", LABEL, {"other": "a"}, {"label": "a"}, MISSING),
        ("exact_match", {"field": "t.*.n", "expected_field": None}, {"t": [{"n": 1}]}, [1], True),
        ("contains", {}, "the cat sat", "cat", True),
        ("contains", {}, "the cat sat", ["cat", "dog"], False),
        ("contains", {}, ["cat", "dog"], "dog", True),
        ("contains", {}, ["category"], "cat", False),
        ("contains", {"value": "CAT", "casefold": True}, "a cat", ABSENT, True),
        ("contains", {}, "anything", "", EXCLUDED),
        ("contains", {}, "any thing", " ", EXCLUDED),
        ("regex", {"pattern": r"\d+"}, "order 12", ABSENT, True),
        ("regex", {"pattern": "sorry", "pass_if": "no_match"}, {"a": ["so sorry"]}, ABSENT, False),
        ("regex", {"pattern": "sorry", "pass_if": "no_match"}, None, ABSENT, False),
        ("regex", {"pattern": "(a+)+$"}, "a" * 99 + "!", ABSENT, MISSING),
        ("json_schema", {"schema": {"required": ["a"], "type": "object"}}, {"a": 1}, ABSENT, True),
        ("json_schema", {"schema": {"required": ["a"], "type": "object"}}, {}, ABSENT, False),
        ("expression", {"check": "output > expected"}, 2, 1, True),
        ("expression", {"check": "output > 5 or expected == 1"}, 9, ABSENT, EXCLUDED),
        ("expression", {"check": "number(output) > 1"}, "many", ABSENT, False),
        ("expression", {"check": "output.a"}, {"a": "false"}, ABSENT, MISSING),
        ("expression", {"check": "true", "where": "id == 'other'"}, 1, ABSENT, EXCLUDED),
        ("expression", {"score": "len(output)", "range": [0, 5]}, "abc", ABSENT, 3.0),
        ("expression", {"score": "len(output)", "range": [0, 2]}, "abc", ABSENT, MISSING),
        ("predictive_absolute_error", ERROR, {"label": 2.5}, {"label": "4"}, 1.5),
        ("predictive_absolute_error", ERROR, {"label": 99}, {"label": 5}, 4.0),
        ("predictive_absolute_error", ERROR, {"label": "n/a"}, {"label": 5}, MISSING),
    ],
)
def test_verdict(project, compile_project, kind, settings, output, expected, verdict):
    project.config(evaluators=[{"type": kind} | settings])
    [evaluator] = compile_project().suite.evaluators
    given = expected is not ABSENT
    case = Case("c", 0, expected if given else None, {}, None, "digest", "digest" * given, "digest")
    found = EXCLUDED
    if evaluator.covers(case):
        outcome = evaluator.run_inline(Answer(case, output, {}))
        found = MISSING if outcome.failure else outcome.value
    assert (found, type(found)) == (verdict, type(verdict))


def test_a_python_evaluator_must_give_a_bool_and_skips_what_where_excludes(project):
    project.write(
        "grader.py",
        """
        from calls import called
        async def grade(case):
            called("judge")
            return [case.output == case.expected, False, "false"][case.input]
        """,
    )
    project.config(
        evaluators=[{"type": "python", "callable": "grader:grade", "where": "input < 3"}]
    )
    done = project("run", code=5)
    assert "1 / 2 observed · 1 missing · 1 excluded" in done
    assert "it gave text instead of true or false" in done
    assert project.calls().count("judge") == 3


def test_an_execution_error_can_count_as_a_failure(project):
    project.app("return 1 // given * 0 + given")
    project.config(
        evaluators=[{"type": "exact_match", "criterion": "same", "on_execution_error": "fail"}]
    )
    project.policy({"max_failures": 0})
    assert "3 / 4 observed · 0 missing" in project("run", code=1)
