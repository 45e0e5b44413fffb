"""The real openai client through the gateway, and what each provider is sent."""

import openai
import pytest

from tests.support.anthropic_rules import strictly
from tests.support.gateway import WRITE, by_its_name
from tests.support.server import Status, completion
from tests.support.vendors import JSON

ASKED = [{"role": "user", "content": "Weather?"}]
TOOLS = [{"type": "function", "function": {"name": "weather"}}]


def client(gateway):
    return openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=WRITE, max_retries=0)


def call(call_id, arguments="{}", **more):
    function = {"name": "weather", "arguments": arguments}
    return {"id": call_id, "type": "function", "function": function | more}


def answered(*calls, **more):
    results = ({"role": "tool", "tool_call_id": each["id"], "content": ""} for each in calls)
    return [{"role": "assistant", "content": "", "tool_calls": calls} | more, *results]


def test_responses_and_embeddings_pass_through(gateway, vendor):
    vendor.say, gateway.models.respond = lambda question: "It rains.", vendor.respond
    ours = client(gateway.start())
    assert ours.responses.create(model="p/m", input="Q1").output_text == "It rains."
    events = ours.responses.create(model="p/m", input="Q1", stream=True)
    assert "".join(getattr(event, "delta", "") for event in events) == "It rains."
    assert len(ours.embeddings.create(model="p/e", input=["a", "b"]).data[1].embedding) == 4
    assert [seen.body["model"] for seen in gateway.models.seen] == ["m", "m", "e"]
    with pytest.raises(openai.BadRequestError, match="no /v1/embeddings"):
        ours.embeddings.create(model="a/e", input="a")


def test_the_models_are_listed_by_the_names_that_call_them(gateway):
    gateway.start().models.respond = lambda seen: {"data": [{"id": "org/m"}]}
    assert [each.id for each in client(gateway).models.list()] == ["p/org/m", "a/org/m"]
    assert client(gateway).models.retrieve("a/org/m").owned_by == "a"


@pytest.mark.parametrize(
    ("name", "limit", "request_id"),
    [
        ("p/m", "x-ratelimit-remaining-tokens", "x-request-id"),
        ("a/m", "anthropic-ratelimit-tokens-remaining", "request-id"),
    ],
)
def test_rate_limits_and_the_request_id_reach_the_client(gateway, name, limit, request_id):
    headers = [JSON, (limit, 7), (request_id, "req_1")]
    gateway.start().models.respond = lambda seen: Status(200, completion(seen, "ok"), headers)
    got = client(gateway).chat.completions.with_raw_response.create(model=name, messages=ASKED)
    assert (got.headers["x-ratelimit-remaining-tokens"], got.request_id) == ("7", "req_1")


def test_a_conversation_begun_on_any_provider_goes_on_at_anthropic(gateway):
    gateway.start().models.respond = strictly()
    for earlier in (
        answered(call("call_1", parsed_arguments={}), parsed=None, refusal=None, annotations=[]),
        answered(call("functions.weather:0", ""), reasoning_content="Hm."),  # Kimi, DeepSeek.
        answered(call(""), call(""), extra_content={"google": {"thought_signature": "x"}}),
        [*answered(call("call_0", "not JSON")), *answered(call("call_0"))],  # Ollama.
        [{"role": "assistant", "content": " ", "parsed": {"a": 1}}, ASKED[0] | {"name": "ada"}],
    ):
        reply = client(gateway).chat.completions.create(
            model="a/c", messages=ASKED + earlier, tools=TOOLS
        )
        assert reply.choices[0].message.content == "ok"


def test_what_anthropic_would_refuse_is_translated_or_dropped_with_a_note(gateway):
    gateway.start().models.respond = strictly()
    fields = {"temperature": 1.4, "top_p": 0.9, "seed": 1, "user": "ada@example.com"}
    got = gateway.chat("a/c", reasoning_effort="high", **fields)
    assert got.headers["x-oloproof-dropped"] == "seed, temperature above 1, top_p"
    assert gateway.models.taken()[0].body["output_config"] == {"effort": "high"}
    for requests in (2, 1):
        got = gateway.chat("a/newest", temperature=0)
        assert (got.status_code, got.headers["x-oloproof-dropped"]) == (200, "temperature")
        assert len(gateway.models.taken()) == requests


def test_ollama_gets_the_cap_by_the_name_that_it_reads(gateway):
    gateway.settings["providers"]["p"]["provider"] = "ollama"
    gateway.start().answer(max_completion_tokens=9)
    assert gateway.models.seen[0].body.keys() == {"model", "messages", "max_tokens"}


def test_a_user_stays_in_one_arm_by_either_name(gateway):
    gateway.start().create("canary")
    arms = [
        {gateway.answer(**{field: f"u{n}"}) for field in ("user", *["safety_identifier"] * 2)}
        for n in range(20)
    ]
    assert {len(each) for each in arms} == {1}


def test_a_reply_that_failed_part_way_is_a_canarys_error_and_the_alert_quotes_it(gateway):
    def respond(seen):
        reply, error = by_its_name(seen), {"code": 502, "message": "Provider disconnected"}
        if seen.body["model"] == "new":
            reply["choices"][0] |= {"finish_reason": "error", "error": error}
        return reply

    gateway.start().models.respond = respond
    path = gateway.create("canary")
    for _ in range(100):
        assert set(gateway.traffic(20)) == {"old"}
        if alerts := gateway("GET", "alerts")["items"]:
            break
    assert "Provider disconnected" in str(alerts)
    assert gateway.results(path)["candidate"]["error_rate"] == 1


def test_tool_calls_that_anthropic_says_to_discard_are_not_passed_on(gateway):
    used = {"type": "tool_use", "id": "t", "name": "weather", "input": {}}
    reply = {"content": [used], "stop_reason": "schema_enforcement_failed"}
    gateway.start().models.respond = lambda seen: reply
    assert gateway.chat("a/c").status_code == 502
