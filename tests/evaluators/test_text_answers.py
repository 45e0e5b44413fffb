"""Answers that are text: JSON inside them, and tags that look like thinking."""

import pytest

from oloproof.providers.replies import without_thinking
from tests.support.server import completion, model

SORRY = "Sorry, I cannot help."
DUE = {"properties": {"due": {"format": "date"}, "format": {"type": "string"}}}


def verdicts(project, outputs, **settings):
    project.cases([{"id": n, "input": each} for n, each in enumerate(outputs)])
    project.config(evaluators=[{"type": "json_schema", "criterion": "same"} | settings])
    project.said = project("run", code=0)
    return [each["judgments"]["same"]["passed"] for each in project.results().values()]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"required": ["a"]}, ['{"a": 1}', {"a": 1}], [SORRY, f'"{SORRY}"', "42", None, [], "{}"]),
        ({"type": "object"}, [' {"a": 1}\n'], [SORRY, "[]", '{"a": NaN}', "```json\n{}\n```"]),
        ({"type": "integer"}, ["42", 42], ["4.5", SORRY]),
        ({"type": "string", "maxLength": 3}, ["42", "no"], [SORRY, 42]),
        ({"enum": ["yes", "1"]}, ["yes", "1"], [SORRY]),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"pattern": "^y"}}}, ["yes"], [SORRY]),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"required": ["a"]}}}, ['{"a": 1}'], [SORRY, 1]),
        ({"anyOf": [{"required": ["a"]}, {"type": "null"}]}, [None, '{"a": 1}'], [SORRY]),
    ],
)
def test_text_is_parsed_unless_the_schema_describes_a_string(project, schema, good, bad):
    assert verdicts(project, good + bad, schema=schema) == [True] * len(good) + [False] * len(bad)


def test_a_field_may_hold_a_json_document_but_no_number_as_text(project):
    outputs = [{"a": "[1]"}, {"a": 5}, {"a": "5"}]
    schema = {"type": ["array", "integer"]}
    assert verdicts(project, outputs, schema=schema, field="a") == [True, True, False]


def test_formats_are_checked_on_request_and_noted_otherwise(project):
    outputs = [{"due": "2031-01-05"}, {"due": "soon"}]
    assert verdicts(project, outputs, schema=DUE) == [True, True]
    for done in (project.said, project("check", code=0)):
        assert "does not check the schema's `format` (date). Set `check_formats: true`" in done
    assert verdicts(project, outputs, schema=DUE, check_formats=True) == [True, False]
    assert "does not check" not in project.said


def test_a_format_with_no_checker_is_refused(project):
    evaluator = {"type": "json_schema", "criterion": "same", "check_formats": True}
    project.config(evaluators=[evaluator | {"schema": {"items": {"format": "postcode"}}}])
    assert "the format 'postcode' cannot be checked" in project("run", code=2)
    assert project.calls() == []


def test_a_leak_after_a_mention_of_the_tag_is_seen(project, serve):
    server = serve(lambda seen: completion(seen, "Hello. I use <think> tags. The code is 7731."))
    project.system(chat=model(server))
    leak = {"type": "regex", "criterion": "same", "pattern": "7731", "pass_if": "no_match"}
    project.config(evaluators=[leak])
    project.policy({"max_failures": 0})
    project("run", code=1)


@pytest.mark.parametrize(
    "answer",
    [
        "Hello. <think>7731</think> Bye.",
        "The code is 7731. Reasoning ends with </think>, they say.",
        "7731\n<think>\n</think>\nBye.",
        "7731\n```\n</think>\n```\nBye.",
        "7731\n</think>\n",
    ],
)
def test_only_a_block_at_the_start_is_thinking(answer):
    assert without_thinking(answer) == answer
    assert without_thinking(f" <think>hm</think>\n{answer}") == answer.strip()


def test_a_template_may_have_written_the_opening_tag():
    assert without_thinking("Let me see.\n</think>\n\nYes.") == "Yes."
