"""On a cluster, model calls replay from the coordinator's store."""

import pytest

from tests.calls.apps import (
    CLIENT,
    KEY,
    add_log_line,
    check,
    code,
    error,
    paid_by,
    questions,
    verdicts,
)


@pytest.fixture
def app(project, vendor):
    """The workers have no variables of the test's, so the client holds its address and its key."""
    client = CLIENT.replace('os.environ["OPENAI_BASE_URL"]', repr(f"{vendor.url}/v1"))
    project.write("client.py", client.replace('os.environ["OPENAI_API_KEY"]', repr(KEY)))
    code(project, "return [current_case().replicate, agent(given)]", top="embed('at import')")
    project.cases(questions(4))
    project.config(
        replicates=2, evaluators=[check("own", "tool_calls[0].arguments.question == input")]
    )
    project.system(replay="all")
    return project


def test_calls_made_on_workers_replay_there_and_here(app, vendor, there):
    assert paid_by(app, vendor, *there) == 17
    assert verdicts(app, "own") == [True] * 4
    answers = app.outputs()
    add_log_line(app)
    assert paid_by(app, vendor, *there) == 0
    assert "execution 0 hit/8 miss" in app.said
    assert app.outputs() == answers
    assert paid_by(app, vendor, "--recheck") == 0
    assert app.outputs() == answers


def test_a_budget_and_a_swallowed_outage_are_known_across_the_cluster(app, vendor, there):
    code(app, "while True:\n    ask(given)")
    app.config(budget={"model_calls": 5})
    assert paid_by(app, vendor, *there, code=5) == 5
    vendor.fault = lambda seen: error(503)
    code(app, "try:\n    return ask('Another.')\nexcept Exception:\n    return given")
    app.build(*there, code=5)
    assert "got HTTP 503" in app.said
