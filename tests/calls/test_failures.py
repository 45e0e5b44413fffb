"""Calls that fail, hang or are cancelled, and whether the answer that follows is a result."""

import pytest

from oloproof.providers.refusals import refusal
from tests.calls.apps import (
    SAID,
    code,
    error,
    paid_by,
    verdicts,
)
from tests.support.server import DROP, Status
from tests.support.vendors import JSON


@pytest.mark.parametrize(
    "ending", [(), (DROP,), ({"error": {"message": "Overloaded"}}, b"data: [DONE]\n\n")]
)
def test_a_broken_stream_is_an_outage_and_is_never_stored(app, vendor, ending):
    vendor.fault = lambda seen: (event for event in (SAID, *ending))
    code(app, "return ''.join(pieces(given))")
    app.build(code=5)
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_a_refused_call_gives_its_occurrence_back(app, vendor):
    refused = set()
    vendor.fault = lambda seen: (
        None if seen.prompt in refused else refused.add(seen.prompt) or error(429)
    )
    code(app, "try:\n    return ask(given)\nexcept httpx.HTTPError:\n    return ask(given)")
    assert paid_by(app, vendor) == 4
    assert paid_by(app, vendor, "--recheck") == 0


@pytest.mark.parametrize("fault", [error(429), error(503), error(401), error(200), DROP])
def test_an_outage_that_the_application_swallowed_is_tried_again(app, vendor, fault):
    vendor.fault = lambda seen: fault if "Q1" in seen.prompt else None
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given + ': try later'")
    app.build(code=5)
    assert "1 case: a model call to 127.0.0.1" in app.said
    assert verdicts(app, "same") == [True, "ERROR", True, True]
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 1


def test_an_outage_swallowed_at_import_or_in_a_prepare_step_is_not_built_upon(app, vendor):
    vendor.fault = lambda seen: error(503) if "input" in seen.body else None
    swallow = "try:\n    embed('a document')\nexcept Exception:\n    pass\n"
    code(app, "return ask(given)", top=swallow)
    app.build(code=5)
    assert "4 cases: a model call to" in app.said
    app.write(
        "index.py", f"from client import *\n{swallow}main = lambda: open('index', 'w').close()"
    )
    app.system(
        replay="all", prepare=[{"name": "index", "callable": "index:main", "outputs": ["index"]}]
    )
    assert "prepare:index failed: a model call to" in app("build", code=5)


@pytest.mark.parametrize("why", ["The prompt is too long.", "It was flagged by a content filter."])
def test_a_bad_request_that_the_application_handles_is_a_result(app, vendor, why):
    vendor.fault = lambda seen: error(400, why)
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build()
    assert "refused 4 model calls with HTTP 400" in app.said
    assert app.build() == 0


def test_an_answer_after_any_other_refusal_counts_but_is_not_reused(app, vendor):
    vendor.fault = lambda seen: error(400) if "Q1" in str(seen.body.get("messages")) else None
    code(app, "embed(given)\ntry:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build()
    assert "The next run will check 1 result again" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 1
    assert "outage or refusal may have shaped its last result" in app.said
    assert app.build() == 0


def test_a_result_that_would_be_sampled_again_is_reused_after_a_refusal(app, vendor):
    vendor.fault = lambda seen: error(400) if seen.body["model"] == "picky" else None
    code(app, "try:\n    ask(given, model='picky')\nexcept Exception:\n    return ask(given)")
    app.system(replay="none")
    assert app.build() == 4
    assert "Use --recheck once the server is well" in app.said
    assert app.build() == 0


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "Budget has been exceeded! Max budget: 10.0"),
        error(400, "This organization has been disabled."),
        error(400, "Unable to reach the upstream provider."),
        error(424),
    ],
)
def test_a_refusal_that_is_not_about_the_request_is_an_outage(app, vendor, fault):
    vendor.fault = lambda seen: fault
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build(code=5)
    assert verdicts(app, "same") == ["ERROR"] * 4


@pytest.mark.parametrize(
    "fault",
    [error(404), error(400, "Invalid model name passed in"), error(400, "model 'm' not found")],
)
def test_a_fallback_for_a_model_that_is_not_there_is_no_result(app, vendor, fault):
    vendor.fault = lambda seen: fault
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build(code=5)
    assert "4 cases: a call to 127.0.0.1" in app.said and "found no such model" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_an_answer_from_a_second_model_makes_up_for_one_that_is_not_there(app, vendor):
    vendor.fault = lambda seen: error(404) if seen.body["model"] == "old" else None
    code(app, "try:\n    return ask(given, model='old')\nexcept Exception:\n    return ask(given)")
    app.build()
    assert verdicts(app, "same") == [True] * 4


@pytest.mark.parametrize("page", [b"", b"<html>Back soon</html>"])
def test_a_success_with_no_answer_in_it_is_an_outage(app, vendor, page):
    vendor.fault = lambda seen: Status(200, page)
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build(code=5)
    assert "its reply was empty, or a web page" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_a_call_that_is_cut_off_with_its_worker_is_noted(app, vendor):
    vendor.fault = lambda seen: vendor.closing.wait(30)
    body = """
        ThreadPoolExecutor().submit(ask, given)
        time.sleep(1)
        os._exit(3)
    """
    code(app, body, "from concurrent.futures import ThreadPoolExecutor")
    app.build("case:c0", code=5)
    assert "1 more model call got no usable reply" in app.said


def test_moderation_is_replayed_and_its_outage_is_seen(app, vendor):
    vendor.fault = lambda seen: error(503)
    body = """
        try:
            return given + post("/moderations", {"input": given})["said"]
        except httpx.HTTPError:
            return given
    """
    code(app, body)
    app.build(code=5)
    assert "4 cases: a request to 127.0.0.1" in app.said
    vendor.fault = lambda seen: Status(200, {"said": "!"}, (JSON,))
    app.build()
    vendor.fault = lambda seen: error(503)
    app.build("--recheck", "--replay-only")
    assert app.outputs()["c1"] == "Q1!"


def test_a_retry_after_a_broken_stream_takes_its_place_and_is_replayed(app, vendor):
    broken = set()
    vendor.fault = lambda seen: (
        None if seen.prompt in broken else broken.add(seen.prompt) or (e for e in [SAID])
    )
    code(app, "''.join(pieces(given))\nreturn ''.join(pieces(given))")
    app.build()
    answers = app.outputs()
    app.edit("app.py", "    ''.join(pieces(given))\n", "")
    assert paid_by(app, vendor) == 0
    assert app.outputs() == answers


@pytest.mark.parametrize("page", [b'{"choices": []}', b'{"success": false}', b"upstream error"])
def test_a_models_success_with_no_answer_in_it_is_an_outage(app, vendor, page):
    vendor.fault = lambda seen: Status(200, page)
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build(code=5)
    assert "its reply had no answer in it" in app.said


@pytest.mark.parametrize("why", ["Insufficient funds.", "This account is suspended."])
def test_the_users_own_service_may_speak_of_money_without_being_out(app, vendor, why):
    vendor.fault = lambda seen: error(400, why)
    code(app, "http.post(URL + '/transfer', json={})\nreturn given")
    app.system(replay_also=["*/transfer"])
    app.build()
    assert verdicts(app, "same") == [True] * 4
    assert not refusal("system", "bank", 400, {}, why).is_outage
