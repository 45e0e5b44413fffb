"""What each edit to a real application pays for, counted at a model that answers at random."""

import json
from contextlib import closing
from itertools import takewhile
from subprocess import STDOUT

import pytest
from ruamel.yaml import YAML

from tests.apps import library
from tests.apps.bed import Agent, Rag, TypeScript
from tests.apps.model import Model, question_in, texts_from

NO_WORSE = {"metric": "correct", "kind": "non_inferiority", "margin": 0.02}
LOG_LINES = {
    Rag: ("src/handbook/chain.py", "    if not text:", "    print('answered')\n    if not text:"),
    Agent: ("assistant.py", '    return {"answer"', '    print("answered")\n    return {"answer"'),
    TypeScript: ("src/main.ts", "  if (!text) {", '  console.error("answered");\n  if (!text) {'),
}


@pytest.fixture
def on_main(template, model, tmp_path):
    """Gives an application with 30 cases and prepare steps, whose main has been run."""

    def create(kind, adapt=lambda app: None):
        template(kind, False)
        app = kind(tmp_path, model).create_with_prepare()
        app.system(replay="all")
        adapt(app)
        app.grow_to(30)
        app.policy(NO_WORSE, file="compare.yaml")
        app.commit()
        model.reset()
        app("run", code=0)
        model.reset()
        app.branch()
        return app

    return create


def passes_for_nothing(app, answers, *flags):
    said = app("run", "--baseline", "git:main", *flags, code=0)
    assert "non_inferiority  PASS" in said, said
    assert app.model.paid() == []
    assert [*app.outputs().values()] == answers
    return said


@pytest.mark.parametrize("kind", [Rag, Agent, TypeScript])
def test_a_log_line_and_an_upgrade_with_no_key_pay_for_nothing(on_main, kind):
    app = on_main(kind)
    answers = [*app.outputs().values()]
    app.edit(*LOG_LINES[kind])
    assert "no_answer_changed" in passes_for_nothing(app, answers)
    app.git("checkout", ".")
    app.edit(app.manifest, app.pin.format(library.CURRENT), app.pin.format(library.COMPATIBLE))
    del app.env["OPENAI_API_KEY"]
    said = passes_for_nothing(app, answers, "--replay-only")
    assert "no_answer_changed" in said and "execution 0 hit/30 miss" in said


def test_a_refactor_a_docstring_new_ids_and_recheck_pay_for_nothing(on_main):
    app, chain = on_main(Rag), "src/handbook/chain.py"
    answers = [*app.outputs().values()]
    app.edit(chain, "format_passages", "as_context")
    passes_for_nothing(app, answers)
    app.edit(chain, "Retrieves the passages", "Finds the passages")
    passes_for_nothing(app, answers)
    rows = map(json.loads, (app.root / "cases.jsonl").read_text().splitlines())
    app.cases([row | {"id": f"case_{number}"} for number, row in enumerate(rows)])
    passes_for_nothing(app, answers)
    assert "Model calls: 60 replayed, 0 paid" in passes_for_nothing(app, answers, "--recheck")


def test_a_rag_edit_pays_only_for_the_requests_that_it_changes(on_main, model):
    app, chain = on_main(Rag), "src/handbook/chain.py"
    app.reword_prompt()
    app.edit(chain, '{"answer": text}', '{"answer": text.strp()}')
    app("run", code=3)
    paid = model.paid()
    assert len(paid) == 30 and all("messages" in seen.body for seen in paid)
    retrieving = [question_in(s.body) for s in paid if app.fact in texts_from(s.body, "system")[0]]
    assert 0 < len(retrieving) < 15

    app.edit(chain, "strp", "strip")
    app("run", code=0)
    assert model.paid() == []

    app.edit(app.document, app.fact, "150 euros")
    app("run", code=0)
    embedded, *chats = model.paid()
    assert "150 euros" in str(embedded.body["input"])
    assert sorted(question_in(seen.body) for seen in chats) == sorted(retrieving)


def test_an_edit_to_one_tool_pays_in_the_cases_that_used_it_from_that_call_on(on_main, model):
    app = on_main(Agent)
    app.edit("assistant.py", "is {orders[order_id]}.", "is now {orders[order_id]}.")
    app("run", code=0)
    paid = model.paid()
    about_orders = [question for question in app.questions().values() if "order" in question]
    assert sorted(question_in(seen.body) for seen in paid) == sorted(about_orders)
    assert all(texts_from(seen.body, "tool") for seen in paid)


def as_streaming_server(app):
    start = {"command": ["node", "dist/server.js"], "ready": "/health"}
    app.edit("oloproof.yaml", "  command: [node, dist/main.js]\n", "")
    app.edit("oloproof.yaml", " field: answer,", "")
    app.edit("oloproof.yaml", "output.answer", "output")
    app.system(
        http={"start": start, "url": "http://127.0.0.1:${PORT}/", "stream": {"path": "text"}}
    )


def test_a_streaming_server_is_gated_with_its_calls_replayed(on_main):
    app = on_main(TypeScript, as_streaming_server)
    assert app.failures() == set()
    answers = [*app.outputs().values()]
    app.edit("src/server.ts", "  response.end();", '  console.log("answered");\n  response.end();')
    assert "no_answer_changed" in passes_for_nothing(app, answers)
    app.edit(*app.breaking_edit)
    app.gate(code=1)
    assert len(app.model.paid()) == 30


def test_the_agents_tool_calls_are_checked_with_no_instrumentation(on_main):
    app = on_main(Agent)
    order = {"name": "find_order", "arguments": {"order_id": "A101"}}
    expected = {"right": [order], "another order": [order | {"arguments": {"order_id": "A102"}}]}
    given = {"question": "Where is order A101?"}
    app.cases(
        [{"id": n, "input": given, "expected": {"tool_calls": e}} for n, e in expected.items()]
    )
    app.settings = YAML(typ="safe").load(app.root / "oloproof.yaml")
    app.config(evaluators=[{"type": "tool_calls", "criterion": "correct", "match": "exact"}])
    app.policy({"metric": "correct", "max_failures": 0})
    app("run", code=1)
    right, wrong = (each["judgments"]["correct"] for each in app.results().values())
    assert right["passed"] is True
    assert "its call to that tool differed in order_id" in wrong["note"]


def test_a_run_pays_for_no_case_that_a_watch_has_tried(tmp_path):
    with closing(Model()) as model:
        app = Rag(tmp_path, model).create_with_prepare()
        watching = app.start("try", "*", "--watch", stderr=STDOUT)
        try:
            for edit in (app.break_prompt, lambda: None):
                said = "".join(takewhile(lambda line: "Watching" not in line, watching.stdout))
                edit()
        finally:
            watching.terminate()
            watching.wait()
        assert "broken since the last try" in said
        model.paid()
        assert "hit/0 miss; judgment" in app("run")
        assert model.paid() == []
