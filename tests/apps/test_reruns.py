"""What the next run pays for: nothing if nothing changed, and otherwise what may have changed."""

import pytest

from tests.apps.bed import Agent, Rag, TypeScript, each_app
from tests.apps.model import BAD_REQUEST, DISCONNECT, EMPTY_ANSWER, RATE_LIMITED, SERVER_ERROR


@each_app
def test_an_unchanged_run_makes_no_paid_call(checkout, model, kind):
    app = checkout(kind, cached=False)
    app("run", code=0)
    assert model.questions_paid() == sorted(app.questions().values())
    answers = app.outputs()
    app("run", code=0)
    assert model.paid() == []
    assert app.outputs() == answers


@each_app
def test_adding_shared_to_the_config_makes_no_paid_call(checkout, model, kind):
    app = checkout(kind, cached=True)
    app.share(app.manifest)
    app("run", code=0)
    assert model.paid() == []


@pytest.mark.parametrize(
    ("kind", "edit", "wrong"),
    [
        (Rag, "break_document", {"hotel"}),
        (Agent, "break_document", {"warranty"}),
        (TypeScript, "break_code", {"backups", "discount", "support", "rate"}),
    ],
)
def test_an_edit_is_never_served_the_old_answers(checkout, kind, edit, wrong):
    app = checkout(kind, cached=True)
    getattr(app, edit)()
    app("run", code=0)
    assert app.failures() == wrong


def test_listing_chromas_index_as_an_input_gets_advice_that_works(checkout, model):
    """Chroma rewrites its files on every query, so they can never be a stable input."""
    app = checkout(Rag, cached=False)
    app.system(inputs=["index/**"])
    assert "!index" in app("run")
    app.system(inputs=["kb/**", "!index"])
    app("run", code=0)
    model.reset()
    app("run", code=0)
    assert model.paid() == []
    app.break_document()
    app("run", code=0)
    assert app.failures() == {"hotel"}


@each_app
def test_the_next_run_retries_outages_and_keeps_crashes(checkout, model, kind):
    app = checkout(kind, cached=False)
    questions = app.questions()
    names = list(questions)
    outages = dict(zip(names[:3], [SERVER_ERROR, RATE_LIMITED, DISCONNECT], strict=True))
    crashes = dict(zip(names[3:5], [BAD_REQUEST, EMPTY_ANSWER], strict=True))
    model.faults = {questions[name]: fault for name, fault in (outages | crashes).items()}
    app("run", code=3)
    assert app.failures() == {*outages, *crashes}

    model.reset()
    assert "--retry-errors" in app("run", code=3)
    assert model.questions_paid() == sorted(questions[name] for name in outages)
    assert app.failures() == set(crashes)

    app("run", "--retry-errors", code=0)
    assert model.questions_paid() == sorted(questions[name] for name in crashes)
    assert app.failures() == set()
