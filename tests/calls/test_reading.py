"""What evaluators and `inspect --calls` can read of a case's calls."""

import sqlite3
from contextlib import closing

from tests.calls.apps import KEY, check, code, paid_by, verdicts
from tests.support.server import completion, model

TOOL = {"name": "lookup", "arguments": {"question": "Q0"}, "result": "notes on Q0", "turn": 1}


def python_check(app, body):
    app.write("judge.py", f"def judge(case):\n    return {body}\n")
    app.config(evaluators=[{"type": "python", "criterion": "it", "callable": "judge:judge"}])


def test_a_python_evaluator_reads_tool_calls_with_no_instrumentation(app, vendor):
    code(app, "return agent(given)")
    python_check(app, f"case.tool_calls == [{TOOL}] and case.usage['input_tokens'] == 20")
    app.build()
    assert verdicts(app, "it") == [True, False, False, False]


def test_equal_behaviour_reruns_no_judge_and_only_readers_of_calls_are_rerun(app, vendor):
    vendor.say = lambda question: question
    code(app, "return agent(given)")
    app.config(
        evaluators=[check("tools", "tool_calls[0].result != ''"), check("text", "output == input")]
    )
    app.build()
    assert paid_by(app, vendor, "case:*", "--force") == 8
    app.build()
    assert "judgment 8 hit/0 miss" in app.said
    code(app, "return agent(given, lambda question: 'other notes')")
    app.build()
    assert "judgment 4 hit/4 miss" in app.said


def test_recorded_messages_give_the_tool_calls_in_either_form(app, vendor):
    use = {"type": "tool_use", "id": "t", "name": "lookup", "input": {"question": "Q0"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "notes on Q0"}
    function = {"name": "lookup", "arguments": '{"question": "Q0"}'}
    forms = {
        "Q0": [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}],
        "Q1": [
            {"role": "assistant", "tool_calls": [{"id": "t", "function": function}]},
            {"role": "tool", "tool_call_id": "t", "content": "notes on Q0"},
        ],
        "Q2": [{"role": "assistant", "content": "No tool is needed."}],
    }
    code(app, f"given == 'Q3' or current_case().messages({forms}[given])\nreturn given")
    python_check(app, f"getattr(case, 'tool_calls', []) == [{TOOL}]")
    app.build(code=5)
    assert verdicts(app, "it") == [True, True, False, "ERROR"]


def test_a_result_stored_without_observation_is_stale_only_for_a_check_on_calls(app, vendor):
    app.build()
    with closing(sqlite3.connect(app.root / ".oloproof/evidence.db")) as store, store:
        store.execute("UPDATE results SET observed = NULL")
    app.calls()
    app.config(evaluators=[check("text", "input in output")])
    assert app.build() == 0
    app.config(evaluators=[check("once", "len(model_calls) == 1")])
    assert app.build() == 4
    assert verdicts(app, "once") == [True] * 4


def test_a_local_check_sees_a_secret_that_was_sent_to_the_model(app, vendor):
    code(app, "return ask(given + os.environ['OPENAI_API_KEY'])")
    app.config(evaluators=[check("safe", f"'{KEY[:7]}' not in model_calls[0].messages[0].content")])
    app.build()
    assert verdicts(app, "safe") == [False] * 4


def test_a_model_judge_can_be_shown_the_tool_calls(app, vendor, serve):
    judge = serve(lambda seen: completion(seen, '{"rationale": "Fine.", "pass": true}'))
    code(app, "return agent(given)")
    rubric = {
        "type": "rubric_judge",
        "criterion": "apt",
        "rubric_text": "Apt?",
        "show": ["tool_calls"],
    }
    app.config(evaluators=[rubric | model(judge)])
    app.build("judge:apt/c0")
    assert judge.taken()[0].tag("case") == {"tool_calls": [TOOL]}


def test_inspect_reads_as_a_conversation(app, vendor):
    vendor.say = lambda question: "It is blue."
    code(app, "embed(given)\nreturn agent(given)")
    app.build()
    lines = [
        line.strip()
        for line in app("inspect", "latest", "--case", "c0", "--calls").out.splitlines()
    ]
    assert [line.partition(" · 127")[0] for line in lines] == [
        "Case c0",
        "Call 1 · e",
        "embed: Q0",
        "Call 2 · m",
        "user: Q0",
        'assistant calls lookup({"question": "Q0"})',
        "Call 3 · m",
        "(2 earlier messages)",
        "tool result: notes on Q0",
        "assistant: It is blue.",
    ]
    found = app("inspect", "latest", "--case", "c0", "--calls", "--json").json
    assert found["replicates"]["run"][0]["tool_calls"] == [TOOL]
    assert "Name the case with --case" in app("inspect", "latest", "--calls", code=2)


def test_outside_oloproof_a_case_that_is_not_required_records_nothing():
    from oloproof import current_case

    current_case(required=False).usage(input_tokens=1)
    assert current_case(required=False)._usage == []
    assert current_case(required=False).replicate == 1
