"""An application that lists the models to see whether they are up, and otherwise falls back."""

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


def test_a_failed_check_that_stops_no_call_is_ignored_and_none_is_replayed(app, vendor):
    code(app, "return ask(given)", IS_UP + "is_up()")
    checks_get(vendor, error(503))
    assert paid_by(app, vendor) == 4
    checks_get(vendor, error(401))
    vendor.taken()
    app.build("--recheck", "--replay-only")
    assert [seen.path for seen in vendor.taken()] == ["/v1/models"]
    assert "4 replayed, 0 paid" in app.said


def test_a_check_that_succeeds_when_it_is_retried_is_no_outage_and_no_model_call(app, vendor):
    replies = iter([error(503)])
    vendor.fault = lambda seen: next(replies, LISTED)
    code(app, "while not http.get(URL + '/models').is_success: pass\nreturn given")
    app.build()
    assert verdicts(app, "same") == [True] * 4
    app.config(evaluators=[check("few", "len(model_calls) < 1")])
    app("build", code=None)
    assert True not in verdicts(app, "few")
