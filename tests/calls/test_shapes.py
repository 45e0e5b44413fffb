"""Each API's shape, read in process."""

import json

import pytest

from oloproof.apis.known import APIS
from oloproof.apis.routes import is_vendor
from oloproof.apis.transcripts import exchange_of, tool_calls_of
from oloproof.core.calls import Call, Kind, ReplayPolicy, from_bytes
from oloproof.core.secrets import Secrets
from oloproof.worker.calls.observer import Observer, Received
from tests.support.vendors import frame

OBSERVER = Observer(ReplayPolicy(), Secrets({}))
SAID = [{"role": "user", "content": "Hi"}]
OPENAI = "https://api.openai.com/v1"
ANTHROPIC = "https://api.anthropic.com/v1/messages"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/m/converse-stream"
CONTENTS = [{"role": "user", "parts": [{"text": "Hi"}]}]


def request(url, body):
    return OBSERVER.request("POST", url, (), json.dumps(body))


@pytest.mark.parametrize(
    ("host", "known"),
    [
        ("api.openai.com", True),
        ("acme.openai.azure.com", True),
        ("europe-west4-aiplatform.googleapis.com", True),
        ("api.openai.com.example.com", False),
        ("my-api.example.com", False),
        ("localhost", False),
    ],
)
def test_only_vendors_own_hosts_are_known(host, known):
    assert is_vendor(host) == known


@pytest.mark.parametrize(
    ("url", "body", "why_live"),
    [
        (f"{OPENAI}/chat/completions", {"messages": SAID}, ""),
        (
            f"{OPENAI}/chat/completions",
            {"messages": SAID, "web_search_options": {}},
            "a hosted tool",
        ),
        (
            ANTHROPIC,
            {"model": "m", "max_tokens": 1, "messages": SAID, "tools": [{"name": "a"}]},
            "",
        ),
        (
            ANTHROPIC,
            {"model": "m", "max_tokens": 1, "messages": SAID, "tools": [{"type": "web_search_1"}]},
            "a hosted tool",
        ),
        (GEMINI, {"contents": CONTENTS, "tools": [{"functionDeclarations": []}]}, ""),
        (GEMINI, {"contents": CONTENTS, "tools": [{"googleSearch": {}}]}, "a hosted tool"),
        (BEDROCK, {"promptVariables": {}}, "a stored prompt"),
        (f"{OPENAI}/completions", {"prompt": "Hi"}, "an API that oloproof cannot read"),
    ],
)
def test_a_vendors_call_replays_by_default_unless_it_rests_on_state(url, body, why_live):
    assert request(url, body).why_live == why_live


def test_a_vendors_other_routes_are_no_model_calls():
    assert request(f"{OPENAI}/traces/ingest", {"data": []}) is None
    assert request(f"{OPENAI}/threads/t/messages", {"role": "user", "content": "Hi"}) is None
    assert request(f"{OPENAI}/audio/speech", {"input": "Hi"}).kind == Kind.UNREAD


def test_an_exception_in_a_bedrock_stream_is_an_outage():
    body = frame("messageStart", {}) + frame("throttling", {"message": "Slow."}, ":exception-type")
    headers = [("Content-Type", "application/vnd.amazon.eventstream")]
    received = Received(200, headers, from_bytes(body), ended=True)
    assert "Slow." in OBSERVER.reply(request(BEDROCK, {"messages": SAID}), received).outage


def test_geminis_tool_calls_pair_by_position_and_a_last_one_has_no_result():
    def asks(*cities):
        parts = [{"functionCall": {"name": "weather", "args": {"city": city}}} for city in cities]
        return {"role": "model", "parts": parts}

    def exchange(contents, content):
        sent = request(GEMINI, {"contents": contents})
        body = json.dumps({"candidates": [{"content": content, "finishReason": "STOP"}]})
        return exchange_of(
            Call(1, sent, OBSERVER.reply(sent, Received(200, body=body, ended=True)))
        )

    results = [{"functionResponse": {"name": "weather", "response": {"c": n}}} for n in (3, 30)]
    later = [*CONTENTS, asks("Oslo", "Rome"), {"role": "user", "parts": results}]
    found = tool_calls_of([exchange(CONTENTS, asks("Oslo", "Rome")), exchange(later, asks("Bern"))])
    assert found == [
        {"name": "weather", "arguments": {"city": "Oslo"}, "result": {"c": 3}, "turn": 1},
        {"name": "weather", "arguments": {"city": "Rome"}, "result": {"c": 30}, "turn": 1},
        {"name": "weather", "arguments": {"city": "Bern"}, "turn": 2},
    ]


@pytest.mark.parametrize("name", APIS)
@pytest.mark.parametrize(
    "odd", [None, 1, "text", [], [None, 1, {}], {}, {"type": []}, [{"type": {}, "role": []}]]
)
def test_an_odd_shape_never_raises(name, odd):
    keys = (
        "messages input contents tools system choices content output usage candidates delta type "
        "message model data requests prompt index toolConfig instructions response"
    )
    data, api = dict.fromkeys(keys.split(), odd), APIS[name]
    assert not api.read("", json.dumps(data).encode()).text
    if api.accepts(data):
        assert isinstance([each.shown() for each in api.messages(data)], list)
        assert api.server_state(data, "") in ("", "a hosted tool", "a stored prompt")
