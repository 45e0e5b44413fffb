import pytest

from oloproof.core.records import Case
from oloproof.core.values import ABSENT
from oloproof.graph.actions import Answer

EXCLUDED, MISSING = "excluded", "missing"
LABEL = {"field": "label"}
ERROR = {"target_range": [1, 5]}
RANKED = {"retrieved": "output", "relevant": "expected"}
GRADES, BAX = {"a": 3, "b": 1, "c": 2}, ["b", "a", "x"]
CITES = {"citations": "output.cited", "retrieved": "output.given"}
CALLS = {"actual": "output", "expected_field": None}
IN_ORDER, EXACT, ONLY = (CALLS | {"match": mode} for mode in ("in_order", "exact", "only"))


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def turn(*names):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in names]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def anthropic_turn(name, **arguments):
    block = {"type": "tool_use", "id": "t", "name": name, "input": arguments}
    return {"role": "assistant", "content": [block]}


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
        ("precision", RANKED | {"k": 5}, BAX, GRADES, 0.4),
        ("recall", RANKED | {"k": 5}, BAX, GRADES, 0.6667),
        ("average_precision", RANKED, BAX, GRADES, 0.6667),
        ("ndcg", RANKED | {"k": 2}, BAX, GRADES, 0.6788),
        ("ndcg", RANKED | {"k": 5}, BAX, GRADES, 0.6075),
        ("mrr", RANKED, ["x", "x", {"doc_id": 7}], "7", 0.5),
        ("hit_rate", RANKED | {"k": 1}, ["x", "a"], '["a", "b"]', False),
        ("hit_rate", RANKED, [{"id": "b"}], "['a', 'b']", True),
        ("precision", RANKED, [], ["a"], 0.0),
        ("recall", RANKED, None, ["a"], MISSING),
        ("recall", RANKED, [{"title": "a"}], ["a"], MISSING),
        ("recall", RANKED, ["a"], {"a": "high"}, MISSING),
        ("recall", RANKED, ["a"], {"a": 0}, EXCLUDED),
        ("recall", RANKED, ["a"], [], EXCLUDED),
        ("recall", {}, ["a"], {"relevant": ["a"]}, MISSING),
        ("citation_validity", CITES, {"cited": [1], "given": [{"id": "1"}]}, ABSENT, True),
        ("citation_validity", CITES, {"cited": ["a", "b"], "given": ["a"]}, ABSENT, False),
        ("citation_validity", CITES, {"cited": []}, ABSENT, True),
        ("citation_validity", CITES | {"require_citations": True}, {"cited": []}, ABSENT, False),
        ("citation_validity", CITES, {"given": ["a"]}, ABSENT, MISSING),
        ("tool_calls", CALLS, [call("f", a=1, b=2), call("f", a=2)], ["f", call("f", a=1)], True),
        ("tool_calls", CALLS, [call("f", a=1)], ["f", "f"], False),
        ("tool_calls", CALLS, [call("f", a={"b": 1, "c": 2})], [call("f", a={"b": 1})], True),
        ("tool_calls", CALLS, [call("f", a=[1, 2])], [call("f", a=[1])], False),
        ("tool_calls", CALLS, [call("f", a=1)], [{"name": "f", "params": {"a": 2}}], MISSING),
        ("tool_calls", CALLS | {"arguments": "exact"}, [call("f", a=1)], [call("f")], False),
        ("tool_calls", CALLS | {"arguments": "ignore"}, [call("f", a=1)], [call("f", a=2)], True),
        ("tool_calls", CALLS, [anthropic_turn("f", a=1)], [call("f", a=1)], True),
        ("tool_calls", CALLS, ["f"], [], True),
        ("tool_calls", CALLS, ["f"], ABSENT, EXCLUDED),
        ("tool_calls", {"expected_field": None}, "not observed", [], MISSING),
        ("tool_calls", IN_ORDER, [turn("g"), turn("x"), turn("f")], ["f", "g"], False),
        ("tool_calls", IN_ORDER, [turn("g", "f"), turn("x", "h")], ["f", "g", "h"], True),
        ("tool_calls", IN_ORDER, ["g", "f", "g"], ["f", "g"], True),
        ("tool_calls", EXACT, ["f", "g", "x"], ["f", "g"], False),
        ("tool_calls", EXACT, [turn("g", "f")], ["f", "g"], True),
        ("tool_calls", ONLY, ["g"], ["f", "g"], True),
        ("tool_calls", ONLY, ["x"], [], False),
        ("tool_calls", CALLS | {"forbidden": [call("f", a=1)]}, [call("f", a=2)], ABSENT, True),
        ("tool_calls", CALLS | {"forbidden": ["f"]}, [turn("g", "f")], ABSENT, False),
        ("tool_calls", CALLS | {"forbidden": ["f"]}, [{"parts": [call("f")]}], ABSENT, MISSING),
        *(
            ("tool_calls", CALLS | {"forbidden": [call("f", a=1)]}, messages, ABSENT, verdict)
            for messages, verdict in (
                (
                    [
                        {
                            "type": "ai",
                            "data": {"type": "ai", "content": "", "tool_calls": [call("f", a=1)]},
                        }
                    ],
                    False,
                ),
                ([{"type": "ai", "invalid_tool_calls": [{"name": "f", "args": "{a"}]}], False),
                ([{"type": "ai", "additional_kwargs": {"tool_calls": [call("f", a=1)]}}], False),
                ([{"role": "assistant", "content": "Hi"}], True),
                ([{"role": "user", "content": "Hi"}], MISSING),
                (
                    [{"role": "assistant", "content": "Hi"}, {"role": "tool", "content": ""}],
                    MISSING,
                ),
                (["assistant: I call f"], MISSING),
            )
        ),
        ("tool_calls", CALLS | {"max_calls": 1}, ["f", "g"], ABSENT, False),
        ("tool_calls", CALLS | {"max_repeats": 1}, [call("f", a=1), call("f")], ABSENT, True),
        ("tool_calls", CALLS | {"max_repeats": 1}, ["f", "g", "f"], ABSENT, False),
        ("predictive_correct", {}, {"label": True}, "TRUE", True),
        ("predictive_correct", {}, 1.0, {"label": "1"}, True),
        ("predictive_correct", {}, "Spam", "spam", False),
        ("predictive_correct", {}, ["spam"], "spam", MISSING),
        ("predictive_correct", {}, "spam", ["spam"], MISSING),
        ("predictive_correct", {}, "spam", " ", EXCLUDED),
        ("predictive_f1", {"positive": "a"}, "b", "c", True),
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
        found = round(found, 4) if isinstance(found, float) else found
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
