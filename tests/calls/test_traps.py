"""Calls that must not be replayed, or that are easily replayed wrongly."""

import json
import threading

import pytest

from tests.calls.apps import (
    SAID,
    add_log_line,
    check,
    code,
    error,
    paid_by,
    stored_bytes,
    verdicts,
)
from tests.support.project import wait_until


def test_by_default_a_host_that_is_no_vendors_is_only_observed(app, vendor):
    app.system()
    app.build()
    assert "4 calls to 127.0.0.1" in app.said and "set `replay: all`" in app.said
    assert "Spent: 40 tokens in, 20 out" in app.said
    assert paid_by(app, vendor, "--recheck") == 4


def test_turning_replay_off_drops_the_answers_that_rested_on_it(app, vendor):
    app.build()
    app.system(replay="none")
    assert paid_by(app, vendor) == 4
    assert paid_by(app, vendor, "--recheck") == 4
    assert "cannot be replayed" not in app.said


def test_an_unrelated_post_to_messages_is_no_model_call_and_its_host_is_noted(app, vendor):
    code(app, "post('/sms/messages', {'to': given, 'messages': ['hello']})\nreturn given")
    app.build()
    assert "Model calls" not in app.said
    assert f"The system used {vendor.url[7:]}, whose state cannot be seen" in app.said
    assert "add a `fingerprint`" in app.said
    assert paid_by(app, vendor, "--recheck") == 4


def test_sockets_and_native_drivers_are_noted_and_a_models_host_is_not(app, vendor):
    app.build()
    assert "whose state" not in app.said
    app.write("psycopg.py", "")
    connect = f"socket.create_connection(('localhost', {vendor.server_port})).close()"
    code(app, f"{connect}\nreturn ask(given)", top="import psycopg, socket")
    app.build()
    assert f"used localhost:{vendor.server_port}, psycopg, whose state" in app.said
    app.system(replay="all", fingerprint={"command": ["echo", "1"]})
    app.build()
    assert "whose state" not in app.said


def test_replay_also_covers_other_requests_and_forms_with_random_boundaries(app, vendor):
    body = """
        form = http.post(URL + "/search", files={"query": given.encode()}).json()
        page = http.get(URL + "/search", params={"key": given}, headers={"Accept-Language": "en"})
        return [given, form, page.json()]
    """
    code(app, body)
    app.system(replay_also=[f"{vendor.url}/v1/search"])
    assert paid_by(app, vendor) == 8
    answers = app.outputs()
    assert paid_by(app, vendor, "--recheck") == 0
    assert "Other requests: 8 replayed, 0 made" in app.said
    assert app.outputs() == answers
    app.edit("app.py", '"en"', '"fr"')
    assert paid_by(app, vendor) == 4


def test_a_thread_pool_keeps_each_call_with_its_case(app, vendor):
    top = "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(2)"
    code(app, "return [*pool.map(ask, [given, given + '0'])][0]", top=top)
    app.config(
        evaluators=[
            check("own", "input in model_calls[0].messages[0].content and len(model_calls) == 2")
        ]
    )
    app.build()
    assert verdicts(app, "own") == [True] * 4
    assert paid_by(app, vendor, "--recheck") == 0


def test_a_call_with_no_case_is_live_and_counted_and_makes_checks_on_calls_missing(app, vendor):
    body = """
        thread = threading.Thread(target=agent, args=[given])
        thread.start()
        thread.join()
        return ask(given)
    """
    code(app, body, top="import threading")
    app.config(evaluators=[check("no_tools", "len(tool_calls) == 0")])
    app.build(code=5)
    assert "0 replayed, 12 paid" in app.said and "8 calls to 127.0.0.1" in app.said
    assert "Spent: 120 tokens in" in app.said
    assert verdicts(app, "no_tools") == ["ERROR"] * 4
    assert paid_by(app, vendor, "--recheck", code=5) == 8


def test_a_stream_is_passed_on_at_once_and_stored_although_closed_at_done(app, vendor):
    heard = threading.Event()

    def stream():
        yield SAID
        wait_until(lambda: (app.root.parent / "heard").exists(), 20)
        heard.set()
        yield b"data: [DONE]\n\n"
        vendor.closing.wait(30)

    vendor.fault = lambda seen: stream()
    code(app, "return [(open('../heard', 'w').close(), piece)[1] for piece in pieces(given)][0]")
    app.build()
    assert heard.is_set() and len(vendor.taken()) == 4
    app.build("--recheck")
    assert vendor.taken() == []


def test_a_stream_that_is_left_unread_is_not_stored(app, vendor):
    def stream():
        yield SAID
        vendor.closing.wait(30)

    vendor.fault = lambda seen: stream()
    code(app, "return next(pieces(given))")
    app.build()
    assert "because of a stream that was closed before its end" in app.said
    vendor.taken()
    app.build("--recheck")
    assert len(vendor.taken()) == 4


def test_a_gzipped_reply_is_stored_decoded(app, vendor):
    vendor.gzipped = True
    app.build()
    assert app.outputs()["c0"].partition(" → ")[2].encode() in stored_bytes(app)
    assert paid_by(app, vendor, "--recheck") == 0


def test_a_header_that_routes_is_in_the_key_and_others_are_not(app, vendor):
    headers = (
        "{'anthropic-beta': 'one', 'user-agent': 'sdk/1', 'x-request-id': os.urandom(4).hex()}"
    )
    code(app, f"post('/chat/completions', body(given), headers={headers})\nreturn given")
    app.build()
    app.edit("app.py", "sdk/1", "sdk/2")
    assert paid_by(app, vendor) == 0
    app.edit("app.py", "'one'", "'two'")
    assert paid_by(app, vendor) == 4
    assert "last one: its headers changed" in app.said


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"tools": [{"type": "file_search"}]}, "a hosted tool"),
        ({"prompt": {"id": "pmpt_1"}}, "a stored prompt"),
        ({"conversation": "conv_1"}, "a stored conversation"),
    ],
)
def test_a_call_that_rests_on_the_vendors_state_is_never_replayed(app, vendor, fields, reason):
    code(app, f"post('/responses', {{'model': 'm', 'input': given}} | {fields})\nreturn given")
    app.build()
    assert f"cannot be replayed, because of {reason}" in app.said
    assert paid_by(app, vendor, "--recheck") == 4


def test_a_case_whose_replayed_response_has_expired_runs_again_live(app, vendor):
    body = """
        first = post("/responses", {"model": "m", "input": given})
        more = {"model": "m", "input": "Go on.", "previous_response_id": first["id"]}
        post("/responses", more)
        return [given, first["id"]]
    """
    code(app, body)
    app.build()
    expired = [each[1] for each in app.outputs().values()]
    gone = error(400, "Previous response with id 'x' not found.")
    vendor.fault = lambda seen: gone if seen.body.get("previous_response_id") in expired else None
    assert paid_by(app, vendor, "--recheck") == 0
    app.edit("app.py", "Go on.", "Continue.")
    assert paid_by(app, vendor) == 8
    assert not {each[1] for each in app.outputs().values()} & {*expired}


def test_a_request_is_never_changed_and_unknown_usage_stays_unknown(app, vendor):
    code(app, "ask(given)\nreturn ''.join(pieces(given))")
    app.config(evaluators=[check("cheap", "usage.output_tokens < 9")])
    app.build(code=5)
    assert not any("stream_options" in seen.body for seen in vendor.paid())
    assert "The usage of 4 model calls is unknown" in app.said
    assert verdicts(app, "cheap") == ["ERROR"] * 4
    assert app.results()["c0"]["output_tokens"] is None


def test_a_long_conversations_messages_are_stored_once(app, vendor):
    body = """
        request = body(given)
        for _ in range(20):
            request["messages"].append({"role": "user", "content": os.urandom(1500).hex()})
            post("/chat/completions", request)
        return given
    """
    code(app, body)
    app.build("case:c0")
    sent = sum(len(json.dumps(seen.body)) for seen in vendor.paid())
    assert sent > 600_000
    assert len(stored_bytes(app)) < sent / 6


def test_a_prompt_with_the_clock_in_it_is_explained(app, vendor):
    code(app, "return ask(f'{given}. The time is {time.time()}')")
    app.build()
    add_log_line(app)
    app.build()
    assert 'last one: messages[0].content changed from "' in app.said and "The time is" in app.said


def test_calls_from_a_subprocess_are_absent_and_never_free(app, vendor):
    app.write("openai.py", "")
    run = "subprocess.run([sys.executable, '-c', 'import client; client.ask(\"Q1\")'], check=True)"
    code(app, f"{run}\nreturn given", top="import openai, subprocess")
    app.config(evaluators=[check("few", "len(model_calls) < 3")])
    app.build(code=5)
    assert "No model calls seen, although the system imports openai" in app.said
    assert "`model_calls` is absent, because no model calls were seen" in app.said
    assert "Spent" not in app.said
    assert "No model calls seen." in app("inspect", "latest", "--case", "c0", "--calls")
