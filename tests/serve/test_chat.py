"""Requests that take part in no experiment."""

import json
import socket
import threading

import openai
import pytest

from tests.support.gateway import DONE, UPSTREAM, WRITE, chunk
from tests.support.project import wait_until
from tests.support.server import DROP, STALL, Status, unused_port

ASKED = [{"role": "user", "content": "Weather?"}]
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
CALL = {"id": "t1", "type": "function", "function": {"name": "weather", "arguments": '{"at": 1}'}}


def completions(gateway):
    return openai.OpenAI(
        base_url=f"{gateway.url}/v1", api_key=WRITE, max_retries=0
    ).chat.completions


def test_tools_and_unknown_fields_pass_through_untouched(gateway):
    reply = {"choices": [{"message": {"role": "assistant", "tool_calls": [CALL]}}], "novel": [1]}
    gateway.start().models.respond = lambda seen: reply
    extra = {"seed": 9007199254740993, "novel": {"z": None, "a": "\u2028"}}
    got = completions(gateway).with_raw_response.create(
        model="p/org/model", messages=ASKED, tools=TOOLS, extra_body=extra
    )
    assert got.parse().choices[0].message.tool_calls[0].function.arguments == '{"at": 1}'
    assert json.loads(got.text) == reply
    assert got.headers["x-oloproof-model"] == "p/org/model"
    [seen] = gateway.models.taken()
    assert seen.body == {"model": "org/model", "messages": ASKED, "tools": TOOLS} | extra
    assert seen.headers["authorization"] == f"Bearer {UPSTREAM}"


def test_a_stream_is_forwarded_chunk_by_chunk(gateway):
    heard = threading.Semaphore(0)

    def stream(seen):
        yield b": waking up\r\n\r\n"
        split = f"data: {json.dumps(chunk('é' + chr(0x2028)), ensure_ascii=False)}\r\n\r\n".encode()
        yield from (split[n : n + 1] for n in range(len(split)))
        for event in (chunk(tool_calls=[CALL | {"index": 0}]), chunk(finish="tool_calls"), DONE):
            assert heard.acquire(timeout=30)  # Only once the client has had the last one.
            yield event

    gateway.start().models.respond, got = stream, []
    for each in completions(gateway).create(model="p/m", messages=ASKED, stream=True):
        got.append(each.choices[0])
        heard.release()
    assert got[0].delta.content == "é\u2028"
    assert got[1].delta.tool_calls[0].function.name == "weather"
    assert got[2].finish_reason == "tool_calls"


@pytest.mark.parametrize("ending", [[{"error": {"message": f"bad {UPSTREAM}"}}], [DROP], []])
def test_a_stream_that_breaks_is_an_error_and_not_a_short_answer(gateway, ending):
    gateway.start().models.respond = lambda seen: (each for each in [chunk("a"), *ending])
    stream = completions(gateway).create(model="p/m", messages=ASKED, stream=True)
    assert next(stream).choices[0].delta.content == "a"
    with pytest.raises(openai.APIError) as raised:
        next(stream)
    assert "rovider" in str(raised.value) or "bad [secret:UPSTREAM]" in str(raised.value)


def test_a_client_that_leaves_ends_the_providers_stream_and_is_still_counted(gateway):
    ended = threading.Event()

    def endless(seen):
        try:
            while not gateway.models.closing.wait(0.01):
                yield chunk("more")
        finally:
            ended.set()

    gateway.start().models.respond = endless
    path = gateway.create("canary", traffic_pct=0)
    with completions(gateway).create(model="p/old", messages=ASKED, stream=True) as stream:
        next(stream)
    wait_until(ended.is_set)
    baseline = gateway.results(path, lambda found: found["baseline"]["samples"])["baseline"]
    assert (baseline["samples"], baseline["error_rate"], baseline["judged"]) == (1, 0, 0)


def test_a_providers_failures_keep_their_status_and_lose_its_key(gateway):
    providers = gateway.settings["providers"]
    providers["p"]["timeout_s"] = 0.5
    providers["gone"] = providers["p"] | {"base_url": f"http://127.0.0.1:{unused_port()}"}
    gateway.start()
    slow = Status(429, {"error": {"message": UPSTREAM, "type": "busy"}}, [("Retry-After", 7)])
    for reply, status, words in (
        (slow, 429, "[secret:UPSTREAM]"),
        (Status(400, b"too long"), 400, "answered HTTP 400: too long"),
        (Status(302, "", [("Location", "/")]), 502, "answered HTTP 302"),
        ({"error": "out of memory"}, 502, "out of memory"),
        ({"choices": 1}, 502, "no chat reply"),
        (DROP, 502, "connection failed"),
        (STALL, 504, "timed out after 0.5 s"),
    ):
        gateway.models.respond = lambda seen, reply=reply: reply
        got = gateway.chat()
        assert (got.status_code, len(gateway.models.taken())) == (status, 1)
        assert words in got.json()["error"]["message"] and got.json()["error"]["code"]
        assert got.headers.get("retry-after") == ("7" if status == 429 else None)
    assert gateway.chat("gone/m").status_code == 502
    gateway.models.respond = lambda seen: {"choices": [{"logprob": float("-inf")}]}
    assert gateway.chat().text == '{"choices": [{"logprob": -Infinity}]}'


def test_a_bad_request_names_its_field(gateway):
    gateway.start()
    for fields, words in (
        ({"model": "old"}, "model must be PROVIDER/MODEL"),
        ({"model": 7}, "model must be"),
        ({"model": "http://127.0.0.1:9/m"}, "not declared"),
        ({"messages": []}, "messages must be"),
        ({"messages": ["hi"]}, "messages[0]"),
        ({"stream": "yes"}, "stream must be"),
        ({"user": 5}, "user must be"),
        ({"stream_options": 5}, "stream_options must be"),
        ({"temperature": float("nan")}, "JSON object"),
    ):
        got = gateway.chat(**fields)
        assert (got.status_code, words in got.json()["error"]["message"]) == (400, True), got.text
        assert got.headers["x-request-id"]
    for body in (b"", b"[]", b"\xff", b"[" * 100_000):
        assert gateway.client.post("/v1/chat/completions", content=body).status_code == 400
    assert gateway.models.seen == []
    assert gateway.answer(model="p/\ud800\r\nX: 1") == "\ud800\r\nX: 1"


def test_an_oversized_body_is_refused_before_it_is_read(gateway):
    address = gateway.start().client.base_url
    with socket.create_connection((address.host, address.port), timeout=30) as line:
        head = f"Host: localhost\r\nAuthorization: Bearer {WRITE}\r\nContent-Length: {10**10}"
        line.sendall(f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert line.recv(12) == b"HTTP/1.1 413"
    for body in (b" " * 30_000_000, (b" " * 100_000 for _ in range(300))):
        assert gateway.client.post("/v1/chat/completions", content=body).status_code == 413
    assert "8 KiB" in gateway.create("shadow", name="x" * 9000, expect=413)
    assert gateway.answer() == "old"


def test_anthropic_gets_and_gives_text_and_tools(gateway):
    used = {"type": "tool_use", "id": "t2", "name": "weather", "input": {"at": 2}}
    gateway.start().models.respond = lambda seen: {
        "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Now."}, used],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 5},
    }
    messages = [
        {"role": "system", "content": "Be brief."},
        *ASKED,
        {"role": "assistant", "content": None, "refusal": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "t1", "content": "rain"},
        {"role": "user", "content": [{"type": "text", "text": "And there?"}]},
    ]
    options = {"tool_choice": "required", "parallel_tool_calls": False, "stop": "END", "n": 1}
    got = completions(gateway).create(model="a/c", messages=messages, tools=TOOLS, **options)
    [seen], [choice] = gateway.models.taken(), got.choices
    assert (seen.path, seen.headers["x-api-key"]) == ("/v1/messages", UPSTREAM)

    def text(words):
        return {"type": "text", "text": words}

    result = {"type": "tool_result", "tool_use_id": "t1", "content": [text("rain")]}
    assert seen.body == {
        "model": "c",
        "max_tokens": 4096,
        "system": [text("Be brief.")],
        "messages": [
            {"role": "user", "content": [text("Weather?")]},
            {"role": "assistant", "content": [used | {"id": "t1", "input": {"at": 1}}]},
            {"role": "user", "content": [result, text("And there?")]},
        ],
        "stop_sequences": ["END"],
        "tools": [{"name": "weather", "input_schema": {"type": "object"}}],
        "tool_choice": {"type": "any", "disable_parallel_tool_use": True},
    }
    assert (choice.message.content, choice.finish_reason) == ("Now.", "tool_calls")
    assert json.loads(choice.message.tool_calls[0].function.arguments) == {"at": 2}
    assert (got.usage.prompt_tokens, got.usage.total_tokens) == (10, 15)


def test_anthropics_stream_becomes_openais(gateway):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}

    def stream(seen):
        usage, tool = {"input_tokens": 10, "output_tokens": 1}, {"type": "tool_use", "name": "w"}
        yield {"type": "message_start", "message": {"id": "m1", "model": "c", "usage": usage}}
        yield b'event: ping\ndata: {"type": "ping"}\n\n'
        yield from block(0, {"type": "thinking"}, {"thinking": "hm"})
        yield from block(1, {"type": "text", "text": ""}, {"text": "One "}, {"text": "moment."})
        yield from block(
            2, tool | {"id": "t1"}, {"partial_json": '{"at"'}, {"partial_json": ": 1}"}
        )
        yield from block(3, tool | {"id": "t2"}, {"partial_json": ""})
        ending = {"stop_reason": "tool_use"}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 5}}
        yield {"type": "message_stop"}

    gateway.start().models.respond = stream
    asked = {"model": "a/c", "messages": ASKED}
    with completions(gateway).stream(**asked, stream_options={"include_usage": True}) as got:
        whole = got.get_final_completion()
    message = whole.choices[0].message
    assert message.content == "One moment."
    assert [(c.id, c.function.arguments) for c in message.tool_calls] == [
        ("t1", '{"at": 1}'),
        ("t2", "{}"),
    ]
    assert whole.usage.total_tokens == 15
    assert all(each.choices for each in completions(gateway).create(**asked, stream=True))


def test_what_anthropic_has_no_counterpart_for_is_refused_by_name(gateway):
    gateway.start()
    sound = [{"role": "user", "content": [{"type": "input_audio"}]}]
    for fields, name in (
        ({"logprobs": True, "audio": {}}, "logprobs, audio"),
        ({"n": 2}, "for n."),
        ({"response_format": {"type": "grammar"}}, "response_format"),
        ({"messages": sound}, 'messages[0].content[0].type "input_audio"'),
        ({"messages": [{"role": "tool", "content": 5}]}, "messages[0].content"),
        ({"tools": [{"type": "custom"}]}, "tools[0].type"),
        ({"tools": [{"function": {}}]}, "tools[0].function.name"),
    ):
        got = gateway.chat("a/c", **fields)
        assert (got.status_code, name in got.json()["error"]["message"]) == (400, True), got.text
    assert gateway.models.seen == []
