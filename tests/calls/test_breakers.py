"""An application that remembers an outage, and answers later cases without the model."""

import time
from textwrap import dedent

import pytest

from tests.calls.apps import code, error, paid_by, questions, verdicts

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


LAZY_INDEX = """
    import functools, threading
    lock = threading.Lock()
    @functools.cache
    def index():
        try:
            return embed("the documents")
        except httpx.HTTPError:
            return None
"""


@pytest.mark.parametrize("jobs", ["1", "4"])
def test_an_index_that_one_case_failed_to_build_makes_them_all_missing(app, vendor, jobs):
    def fault(seen):
        return error(503) if "input" in seen.body else time.sleep(0.5 * ("slow" in seen.prompt))

    body = """
        with lock:
            is_first = not index.cache_info().currsize
            index()
        return ask(given + " slow" * is_first)
    """
    vendor.fault = fault
    code(app, body, LAZY_INDEX)
    app.build("-j", jobs, code=5)
    assert verdicts(app, "same") == ["ERROR"] * 4


def test_a_backup_model_after_one_failure_gives_no_results(app, vendor):
    vendor.fault = lambda seen: error(503) if seen.body["model"] == "m" else None
    body = BREAKER.replace("< 2", "< 1").replace("return given", "return ask(given, model='b')")
    code(app, body, "failures = []")
    app.build("-j", "1", code=5)
    assert verdicts(app, "same") == ["ERROR"] * 4


COOLING_OFF = """
    if not failures:
        try:
            return ask(given)
        except httpx.HTTPError:
            failures.append(given)
            return ask(given)
    return {instead}
"""


@pytest.mark.parametrize("instead", ["given", "ask(given, model='small')"])
def test_a_fallback_after_a_rate_limit_that_was_retried_is_no_result(app, vendor, instead):
    replies = iter([error(429)])
    vendor.fault = lambda seen: next(replies, None)
    code(app, COOLING_OFF.format(instead=instead), "failures = []")
    app.build("-j", "1", code=5)
    assert verdicts(app, "same") == [True, "ERROR", "ERROR", "ERROR"]


def test_a_routers_usual_model_is_only_in_doubt_after_a_retry_of_another(app, vendor):
    replies = iter([error(429)])
    vendor.fault = lambda seen: next(replies, None) if "Q1" in seen.prompt else None
    small = "ask(given, model='small')"
    code(app, COOLING_OFF.format(instead=small), "failures = []")
    app.edit("app.py", "not failures", "given == 'Q1'")
    assert app.build("-j", "1") == 4
    assert "The next run will check 2 results again" in app.said
    assert paid_by(app, vendor) == 0
    assert app.build() == 0


def test_the_answers_of_a_breaker_that_refusals_opened_are_not_reused(app, vendor):
    vendor.fault = lambda seen: error(400)
    code(app, BREAKER, "failures = []")
    app.build("-j", "1")
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_the_answers_after_a_caught_outage_are_checked_again_for_no_call(app, vendor):
    vendor.fault = lambda seen: error(503) if seen.body.get("input") == "the documents" else None
    body = "index(), embed(given), ask(given)\nreturn given if index() else 'No index'"
    code(app, body, LAZY_INDEX)
    app.build("-j", "1", code=5)
    assert verdicts(app, "same") == ["ERROR", False, False, False]
    assert "The next run will check 3 results again" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 1
    assert verdicts(app, "same") == [True] * 4
