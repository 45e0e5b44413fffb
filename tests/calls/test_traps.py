"""Calls that must not be replayed, or that are easily replayed wrongly."""

import json
import sqlite3
import threading
import zlib
from contextlib import closing

import pytest

from tests.calls.apps import KEY, add_log_line, check, code, error, paid_by, verdicts
from tests.support.project import wait_until
from tests.support.server import DROP, Status

SAID = {"choices": [{"index": 0, "delta": {"content": "Q0 Q1 Q2 Q3"}}]}


def stored_bytes(app):
    """All that is in the store, with the calls decompressed."""
    with closing(sqlite3.connect(app.root / ".oloproof/evidence.db")) as store:
        rows = store.execute("SELECT body FROM calls UNION ALL SELECT body FROM call_parts")
        return b"".join(zlib.decompress(body) for (body,) in rows)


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


@pytest.mark.parametrize(
    "ending", [(), (DROP,), ({"error": {"message": "Overloaded"}}, b"data: [DONE]\n\n")]
)
def test_a_broken_stream_is_an_outage_and_is_never_stored(app, vendor, ending):
    vendor.fault = lambda seen: (event for event in (SAID, *ending))
    code(app, "return ''.join(pieces(given))")
    app.build(code=5)
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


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


def test_no_credential_is_stored_wherever_it_travels(app, vendor):
    names = (
        "x-api-key",
        "api-key",
        "x-goog-api-key",
        "x-amz-security-token",
        "cookie",
        "query",
        "body",
    )
    secrets = {name: f"hardcoded7{n}Zq81xKp0w3Lm55" for n, name in enumerate(names)}
    body = f"""
        headers = {secrets!r}
        query, in_body = headers.pop("query"), headers.pop("body")
        data = body(given + " " + os.environ["OPENAI_API_KEY"], api_key=in_body)
        reply = post("/chat/completions", data, headers=headers, params={{"key": query}})
        return reply["choices"][0]["message"]["content"]
    """
    code(app, body)
    app.build()
    shown = app("inspect", "latest", "--case", "c0", "--calls", "--json", code=0).text
    assert "[secret:OPENAI_API_KEY]" in shown
    for secret in (KEY, "a-cookie-of-the-vendors", *secrets.values()):
        assert secret.encode() not in stored_bytes(app) and secret not in shown
        assert app.files_holding(secret) in ([], [app.root / "app.py"])
    app.edit("app.py", "hardcoded7", "rotated8")
    app.env["OPENAI_API_KEY"] = f"{KEY}-rotated"
    assert paid_by(app, vendor) == 0


@pytest.mark.parametrize("call", ["ask(given)", "''.join(pieces(given))"])
def test_a_reply_that_holds_a_secret_is_masked_and_never_replayed(app, vendor, call):
    vendor.say = lambda question: f"{question} {KEY} {question}"
    code(app, f"return {call}")
    app.build()
    assert "a reply that held a secret" in app.said
    assert KEY[:12].encode() not in stored_bytes(app) and KEY[-12:].encode() not in stored_bytes(
        app
    )
    assert paid_by(app, vendor, "--recheck") == 4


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


@pytest.mark.parametrize("page", [b"", b"<html>Back soon</html>"])
def test_a_success_with_no_answer_in_it_is_an_outage(app, vendor, page):
    vendor.fault = lambda seen: Status(200, page)
    code(app, "try:\n    return ask(given)\nexcept Exception:\n    return given")
    app.build(code=5)
    assert "its reply was empty, or a web page" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


LIMITS = {
    "wait_for": "return await asyncio.wait_for(ask_async(given), 1)",
    "timeout": "async with asyncio.timeout(1): return await ask_async(given)",
    "each piece": "return [line async for line in each_in_time(given)][0]",
    "a pool": "return pool.submit(ask, given).result(timeout=1)",
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_hang_that_the_applications_own_limit_ends_is_an_outage(app, vendor, limit):
    def hang():
        yield SAID
        vendor.closing.wait(30)

    top = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(4)
        async def each_in_time(text):
            client, url = httpx.AsyncClient(verify=False), URL + "/chat/completions"
            async with client.stream("POST", url, json=body(text, stream=True)) as reply:
                lines = reply.aiter_lines()
                while line := await asyncio.wait_for(anext(lines, None), 1) is not None:
                    yield line
    """
    vendor.fault = lambda seen: hang() if limit == "each piece" else vendor.closing.wait(30)
    body = f"try:\n    {LIMITS[limit]}\nexcept TimeoutError:\n    return given"
    code(app, body, top, "def" if limit == "a pool" else "async def")
    app.build(code=5)
    assert "4 cases: a model call to" in app.said and "(TimeoutError)" in app.said
    assert "4 more model calls got no usable reply" in app.said
    vendor.fault = lambda seen: None
    assert paid_by(app, vendor) == 4


def test_a_slow_call_that_a_second_one_overtakes_is_no_outage(app, vendor):
    vendor.fault = lambda seen: vendor.closing.wait(30) if "slow" in seen.prompt else None
    body = """
        slow = asyncio.create_task(ask_async("slow"))
        await asyncio.wait([slow], timeout=0.5)
        answer = await ask_async(given)
        slow.cancel()
        await asyncio.wait([slow])
        return answer
    """
    code(app, body, kind="async def")
    app.build()
    assert verdicts(app, "same") == [True] * 4
    assert "because of a cancellation before any reply came" in app.said


def test_a_call_that_is_cancelled_on_purpose_is_no_outage_beside_a_replay(app, vendor):
    vendor.seconds = 0.3
    vendor.fault = lambda seen: vendor.closing.wait(30) if "slow" in seen.prompt else None
    body = """
        main = asyncio.create_task(ask_async("slow"))
        guard = await ask_async(given)
        main.cancel()
        await asyncio.wait([main])
        return guard
    """
    code(app, body, kind="async def")
    app.build()
    assert paid_by(app, vendor, "--recheck") == 0
    assert verdicts(app, "same") == [True] * 4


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


def test_a_password_in_a_form_and_a_token_in_its_reply_are_not_stored(app, vendor):
    app.env["SERVICE_PASSWORD"], token = "Xq7pa Zr8Kw93Lm", "ya29.Zq8LmN3pR7sT1vW5xY9aB2"
    vendor.fault = lambda seen: {"access_token": token}
    sign_in = "http.post(URL + '/token', data={'pw': os.environ['SERVICE_PASSWORD']})"
    code(app, f"{sign_in}\nreturn given")
    app.system(replay_also=["*/token"])
    app.build()
    stored = stored_bytes(app)
    assert b"pw=[secret:SERVICE_PASSWORD]" in stored and token.encode() not in stored
