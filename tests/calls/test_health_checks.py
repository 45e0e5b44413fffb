"""An application that checks whether its models are up, and otherwise falls back."""

import sys

import pytest

from tests.calls.apps import check, code, error, paid_by, verdicts
from tests.support.server import DROP, Status
from tests.support.vendors import JSON

LISTED = Status(200, {"data": []}, (JSON,))
IS_UP = """
import functools
@functools.cache
def is_up():
    try:
        return http.get(URL + "/models").is_success
    except httpx.HTTPError:
        return False
"""


def checks_get(vendor, reply):
    vendor.fault = lambda seen: reply if seen.path.endswith("/models") else None


@pytest.mark.parametrize("failure", [error(503), DROP])
@pytest.mark.parametrize("when", ["at import", "in the first case", "in a program"])
def test_a_fallback_after_a_failed_check_is_no_result(app, vendor, when, failure):
    answer = "ask(given) if is_up() else given"
    if when == "in a program":
        app.write("bot.py", f"from client import *\n{IS_UP}\ngiven = json.load(sys.stdin)\n")
        app.edit("bot.py", "stdin)\n", f"stdin)\nprint(json.dumps({answer}))\n")
        app.system(command=[sys.executable, "bot.py"], replay="all")
    else:
        code(app, f"return {answer}", IS_UP + ("is_up()" if when == "at import" else ""))
        app.config(concurrency={"system": 1})
    checks_get(vendor, failure)
    app.build(code=5)
    assert verdicts(app, "same") == ["ERROR"] * 4
    assert "a request to 127.0.0.1" in app.said
    checks_get(vendor, LISTED)
    assert paid_by(app, vendor) == 4


def test_a_backup_model_after_a_failed_check_gives_no_result(app, vendor):
    code(app, "return ask(given, model=MODEL)", IS_UP + "MODEL = 'big' if is_up() else 'small'")
    checks_get(vendor, error(503))
    app.build(code=5)
    assert verdicts(app, "same") == ["ERROR"] * 4


@pytest.mark.parametrize(("path", "failure"), [("/models", error(403)), ("/health", DROP)])
def test_a_check_that_may_always_fail_is_ignored_if_a_model_answers(app, vendor, path, failure):
    code(app, "return ask(given)", IS_UP.replace("/models", path) + "is_up()")
    vendor.fault = lambda seen: failure if seen.path.endswith(path) else None
    assert app.build() == 4
    assert app.build() == 0


@pytest.mark.parametrize(
    "call", ["get(URL + '/health')", "get(URL[:-3])", "post(URL + '/rerank', json={})"]
)
def test_an_outage_of_a_health_check_or_a_reranker_is_seen(app, vendor, call):
    vendor.fault = lambda seen: error(503)
    code(app, f"return ask(given) if http.{call}.is_success else given")
    app.build(code=5)
    assert verdicts(app, "same") == ["ERROR"] * 4
    vendor.fault = lambda seen: None if "/chat/" in seen.path else LISTED
    assert app.build() == 4
    assert "4 paid" in app.said


def test_the_list_is_replayed_only_under_replay_only_and_survives_clean(app, vendor):
    code(app, "return ask(given)", "http.get(URL + '/models').raise_for_status()")
    checks_get(vendor, LISTED)
    app.build()
    vendor.taken()
    app.build("--recheck")
    assert [seen.path for seen in vendor.taken()] == ["/v1/models"]
    app("clean", code=0)
    app.build("--recheck", "--replay-only")
    assert vendor.taken() == [] and "4 replayed, 0 paid" in app.said


def test_a_fallback_for_a_model_that_is_not_listed_is_not_reused(app, vendor):
    top = "is_listed = 'big' in http.get(URL + '/models').text"
    code(app, "return ask(given, model='big') if is_listed and given < 'Q2' else given", top)
    checks_get(vendor, LISTED)
    app.build()
    assert "your code listed the models, and then used none" in app.said
    checks_get(vendor, Status(200, {"data": [{"id": "big"}]}, (JSON,)))
    assert paid_by(app, vendor, "-j", "1") == 2
    assert app.build() == 0


def test_a_check_that_succeeds_when_it_is_retried_is_no_outage_and_no_model_call(app, vendor):
    replies = iter([error(503)])
    vendor.fault = lambda seen: next(replies, LISTED)
    code(app, "while not http.get(URL + '/models').is_success: pass\nreturn given")
    app.build()
    assert verdicts(app, "same") == [True] * 4
    app.config(evaluators=[check("few", "len(model_calls) < 1")])
    app("build", code=None)
    assert True not in verdicts(app, "few")


def test_a_server_that_says_it_is_still_loading_is_out_of_service(app, vendor):
    vendor.fault = lambda seen: Status(200, {"status": "loading model"}, (JSON,))
    code(app, "return given if 'loading' in http.get(URL + '/health').text else ask(given)")
    app.build(code=5)
    assert "/v1/health found its server loading" in app.said
