"""A command's calls, which go through a loopback address."""

import sys

import pytest

from oloproof.worker.calls.addresses import base_urls, destination, origin_of
from tests.calls.apps import KEY, check, error, paid_by, trickle, verdicts


def program(app, answer, **settings):
    app.write(
        "bot.py", f"import sys\nfrom client import *\ngiven = json.load(sys.stdin)\n{answer}\n"
    )
    app.system(command=[sys.executable, "bot.py"], **settings)


@pytest.mark.parametrize("call", ["agent(given)", "''.join(pieces(given))"])
def test_a_program_that_opts_in_is_observed_and_replayed(app, vendor, call):
    vendor.gzipped = True
    program(app, f"print(json.dumps({call}))", replay="all")
    app.config(evaluators=[check("own", "model_calls[0].messages[0].content == input")])
    app.build()
    assert {seen.headers["authorization"] for seen in vendor.paid()} == {f"Bearer {KEY}"}
    assert verdicts(app, "own") == [True] * 4
    answers = app.outputs()
    app.write("notes.txt", "Any file may matter to a program.")
    assert paid_by(app, vendor) == 0
    assert "execution 0 hit/4 miss" in app.said
    assert app.outputs() == answers
    del app.env["OPENAI_API_KEY"]
    assert paid_by(app, vendor, "--recheck", "--replay-only") == 0


def test_a_program_that_has_not_opted_in_keeps_its_own_address(app, vendor):
    program(app, "print(json.dumps([given, URL]))")
    app.build()
    assert app.outputs()["c0"][1] == f"{vendor.url}/v1"
    assert "observed under `replay: all`" in app("inspect", "latest", "--case", "c0", "--calls")


def test_a_programs_outage_is_known_without_exit_75(app, vendor):
    program(app, "print(json.dumps(ask(given)))", replay="all")
    vendor.fault = lambda seen: error(503) if "Q1" in seen.prompt else None
    app.build(code=5)
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 1


def test_a_budget_stops_a_program_that_loops(app, vendor):
    program(app, "while True: ask(given)", replay="all")
    app.config(budget={"model_calls": 6})
    assert paid_by(app, vendor, code=5) == 6


def test_a_program_may_build_its_url_from_the_origin(app, vendor):
    url = "httpx.URL(URL).join('/v1/chat/completions')"
    program(app, f"print(http.post({url}, json=body(given)).status_code)", replay="all")
    assert paid_by(app, vendor) == 4
    assert paid_by(app, vendor, "--recheck") == 0
    assert set(app.outputs().values()) == {200}


def test_a_programs_own_timer_is_met_as_it_would_be_live(app, vendor):
    answer = """
import threading
thread = threading.Thread(target=ask, args=[given], daemon=True)
thread.start()
thread.join(60)
print(json.dumps("too slow" if thread.is_alive() else given))
"""
    vendor.seconds = 4
    program(app, answer, replay="all")
    app.build()
    app.edit("bot.py", "join(60)", "join(2)")
    app.build(code=5)
    assert "4 missing" in app("inspect", "latest")
    assert app("inspect", "latest", "--failures").out.count("(a timeout") == 4


GIVING_UP = {
    "it hangs up": "try: ask_within(1.5)\nexcept httpx.TimeoutException: pass",
    "it exits": "Thread(target=ask, args=[given], daemon=True).start()\ntime.sleep(1.5)",
    "it answers first": "Thread(target=ask, args=[given]).start()\ntime.sleep(2.8)",
    "it hangs up beside a stream": "Thread(target=lambda: [*pieces('Go on')]).start()\n"
    "try: ask_within(1.5)\nexcept httpx.TimeoutException: pass",
    "it asks a guard": "Thread(target=ask, args=[given]).start()\ntime.sleep(1.5)\nask('Safe?')",
}


@pytest.mark.parametrize("way", GIVING_UP)
def test_a_programs_own_timeout_is_an_outage(app, vendor, way):
    def slow(seen):
        if seen.prompt == "Go on":
            return trickle(vendor, 2)
        return vendor.closing.wait(4.5) or None if "Q" in seen.prompt else None

    vendor.fault = slow
    top = "import time\nfrom threading import Thread\n"
    top += "ask_within = lambda limit: post('/chat/completions', body(given), timeout=limit)\n"
    program(app, f"{top}{GIVING_UP[way]}\nprint(json.dumps(given), flush=True)", replay="all")
    app.build(code=5)
    assert "4 missing" in app("inspect", "latest")
    assert app("inspect", "latest", "--failures").out.count("(a timeout") == 4
    vendor.fault = lambda seen: None
    app.build()
    assert verdicts(app, "same") == [True] * 4


def test_a_programs_background_call_is_no_outage(app, vendor):
    vendor.seconds = 2
    answer = "import threading, time\nthreading.Thread(target=ask, args=[given]).start()\n"
    program(app, answer + "time.sleep(0.7)\nprint(json.dumps(given), flush=True)", replay="all")
    assert paid_by(app, vendor) == 4
    assert paid_by(app, vendor, "--recheck") == 0


def test_a_program_in_which_no_call_was_seen_gets_a_note(app):
    program(app, "print(json.dumps(given))", replay="all")
    app.build()
    assert "No model calls seen. A program is observed only if" in app.said


@pytest.mark.parametrize(
    ("name", "target", "environ", "url"),
    [
        ("OPENAI_BASE_URL", "/v1/responses", {}, "https://api.openai.com/v1/responses"),
        ("OPENAI_API_BASE", "/v1/e", {"OPENAI_BASE_URL": "http://a/v1/"}, "http://a/v1/e"),
        ("ANTHROPIC_BASE_URL", "/v1/messages", {}, "https://api.anthropic.com/v1/messages"),
        ("ANTHROPIC_BASE_URL", "/messages", {}, "https://api.anthropic.com/v1/messages"),
        ("OPENAI_BASE_URL", "@another.example/", {}, None),
    ],
)
def test_each_variable_leads_where_it_did(name, target, environ, url):
    assert destination(origin_of(base_urls(environ)[name]), target) == url
