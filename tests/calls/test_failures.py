"""Calls that fail, hang or are cancelled, and whether the answer that follows is a result."""

import time
from textwrap import dedent

import pytest

from tests.calls.apps import (
    SAID,
    code,
    error,
    paid_by,
    questions,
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


def test_a_bad_request_that_the_application_handles_is_a_result(app, vendor):
    vendor.fault = lambda seen: error(400)
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build()
    assert "refused 4 model calls with HTTP 400" in app.said
    assert app.build() == 0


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


BREAKER = """
    if len(failures) < 2:
        try:
            return ask(given)
        except httpx.HTTPError:
            failures.append(given)
    return given
"""


@pytest.mark.parametrize("first", ["", "ask('Is it safe?', model='guard')"])
def test_the_answers_of_an_open_circuit_breaker_are_no_results(app, vendor, first):
    vendor.fault = lambda seen: error(503) if seen.body["model"] == "m" else None
    code(app, first + dedent(BREAKER), "failures = []")
    app.build("-j", "1", code=5)
    assert "2 cases: it did not call the model m, which had just had an outage" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_a_call_that_was_in_flight_does_not_show_a_breaker_to_be_closed(app, vendor):
    vendor.fault = lambda seen: error(503) if "Q0" in seen.prompt else time.sleep(0.5)
    body = BREAKER.replace("< 2", "< 1").replace("    return given", "    return slowly(given)")
    code(app, body, "failures, slowly = [], lambda text: time.sleep(0.2) or text")
    app.cases(questions(8))
    app.build("-j", "2", code=5)
    assert verdicts(app, "same") == ["ERROR", True, *["ERROR"] * 6]


def test_a_case_that_needs_no_model_is_a_result_once_the_model_has_answered_again(app, vendor):
    vendor.fault = lambda seen: error(503) if "Q0" in seen.prompt else None
    code(app, "return ask(given) if given < 'Q2' else given")
    app.build("-j", "1", code=5)
    assert verdicts(app, "same") == ["ERROR", True, True, True]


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
