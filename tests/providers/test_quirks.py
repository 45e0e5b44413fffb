"""Each service's own ways, against a server that behaves as its docs or its SDK say."""

import json
import time

import pytest

from oloproof.providers.endpoint import PROVIDERS
from tests.support.anthropic_rules import strictly
from tests.support.server import Status, completion, model

KEY = "sk-a-secret-test-key"
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer", "minimum": 1}},
    "required": ["n"],
}


@pytest.fixture
def chat(project, serve):
    """Starts a server for a `chat` system with one case, and gives that server."""
    project.env |= {each.key_variable: KEY for each in PROVIDERS.values() if each.key_variable}
    project.cases([{"id": "c", "input": "Is it?", "expected": "no"}])

    def start(respond, provider="openai", **settings):
        project.system(chat=model(server := serve(respond), provider, **settings))
        return server

    return start


def ending(seen, reason, **more):
    reply = completion(seen, "no")
    if "choices" in reply:
        reply["choices"][0] |= {"finish_reason": reason} | more
        return reply
    return reply | {"stop_reason": reason} | more


def refusing(status, message):
    return Status(status, {"error": {"code": status, "message": message}})


@pytest.mark.parametrize(
    ("provider", "reason", "more"),
    [
        ("openrouter", "error", {"error": {"code": 502, "message": "Provider disconnected"}}),
        ("deepseek", "insufficient_system_resource", {}),
        ("anthropic", "schema_enforcement_failed", {}),
    ],
)
def test_a_reply_that_failed_part_way_is_never_graded_or_kept(
    project, chat, provider, reason, more
):
    server = chat(lambda seen: ending(seen, reason, **more), provider)
    project.build(code=5)
    assert project.outputs() == {"c": None}
    server.respond = lambda seen: completion(seen, "whole")
    project.build()
    assert project.outputs() == {"c": "whole"}


def test_an_errors_code_under_200_is_its_status(project, chat):
    errors = [{"error": {"code": 502, "message": "upstream broke"}}]
    server = chat(lambda seen: errors.pop() if errors else completion(seen, "no"))
    project.build()
    assert len(server.seen) == 2


def test_a_flagged_input_fails_only_its_own_case(project, chat):
    flagged = refusing(403, 'm requires moderation on X. Your input was flagged for "violence"')
    chat(lambda s: flagged if int(s.prompt) % 40 == 0 else completion(s, "no"), "openrouter")
    project.cases(200)
    assert "5 cases: provider answered HTTP 403" in project("build", code=5)
    assert [*project.outputs().values()].count("no") == 195


def test_a_403_for_every_call_stops_the_build_after_many(project, chat):
    server = chat(lambda seen: refusing(403, "Forbidden"))
    project.cases(200)
    assert "check the key" in project("build", code=5)
    assert 30 <= len(server.seen) < 50


def test_reasoning_that_is_only_in_the_total_counts_against_a_budget(project, chat):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 1_000_010}
    server = chat(lambda seen: completion(seen, "no") | {"usage": usage}, "gemini")
    project.cases(5)
    price = {"model": "m", "input_per_mtok": 0, "output_per_mtok": 1}
    project.config(pricing=[price], budget={"usd": 1.5}, concurrency={"system": 1})
    project.build(code=5)
    assert len(server.seen) == 2


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_cached_input_and_a_dated_name_have_their_prices(project, chat, provider):
    def respond(seen):
        reply = completion(seen, "no")
        if provider == "openai":
            reply["usage"]["prompt_tokens_details"] = {"cached_tokens": 3}
        return reply

    chat(respond, provider, model="small-2024-07-18")
    price = {"input_per_mtok": 1e6, "cached_input_per_mtok": 1e5, "output_per_mtok": 0}
    project.config(pricing=[price | {"model": "large"}])
    assert "`pricing` lacks 'small-2024-07-18'" in project("run")
    project.config(pricing=[price | {"model": "small"}])
    project.build()
    assert project.results()["c"]["cost_usd"] == pytest.approx(7.3)


def test_a_schema_is_adapted_for_anthropic_and_replies_are_held_to_the_original(project, chat):
    server = chat(strictly('{"n": 1}'), "anthropic", response_schema=SCHEMA)
    project.build()
    assert project.outputs() == {"c": {"n": 1}}
    assert "output_config" in server.seen[-1].body
    server.respond = strictly('{"n": 0}')
    assert "does not fit `response_schema`: at $.n" in project("build", "--force", code=5)


@pytest.mark.parametrize("is_closed", [True, False])
def test_openai_is_asked_for_strict_mode_where_the_schema_fits_it(project, chat, is_closed):
    schema = SCHEMA | {"additionalProperties": not is_closed}
    server = chat(lambda seen: completion(seen, '{"n": 1}'), response_schema=schema)
    project.build()
    assert server.seen[0].body["response_format"]["json_schema"].get("strict", False) == is_closed


def test_a_judge_whose_server_refuses_schemas_is_asked_once_and_then_in_words(project, serve):
    def respond(seen):
        if "response_format" in seen.body:
            return refusing(400, "This response_format type is unavailable now")
        return completion(seen, '{"rationale": "Fine.", "pass": true}')

    judge = {"type": "rubric_judge", "rubric_text": "It is fine."} | model(server := serve(respond))
    project.config(evaluators=[judge], concurrency={"judge": 1})
    project.build()
    assert ["response_format" in seen.body for seen in server.seen] == [True] + [False] * 4


def test_geminis_error_list_gives_its_message_and_its_wait(project, chat):
    def error(status, delay):
        details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
        body = {"code": status, "message": "Slow down.", "status": "X", "details": details}
        return Status(status, [{"error": body}])

    replies = [error(400, "0s"), error(429, "1.2s")]
    server = chat(lambda seen: replies.pop(), "gemini")
    assert "Slow down." in project("build", code=5)
    assert server.seen[1].at - server.seen[0].at >= 1.2


def test_anthropics_empty_balance_is_a_spent_quota(project, chat):
    message = "Your credit balance is too low to access the Anthropic API."
    server = chat(lambda seen: refusing(400, message), "anthropic")
    project.cases(50)
    assert "The quota is spent" in project("build", code=5)
    assert len(server.seen) <= 8


def test_a_refusal_with_no_text_is_an_empty_output_that_is_kept(project, chat):
    details = {"type": "refusal", "category": "cyber", "explanation": "It could cause harm."}
    server = chat(
        lambda seen: ending(seen, "refusal", content=[], stop_details=details), "anthropic"
    )
    project.build()
    project.build()
    result = project.results()["c"]
    assert (result["output"], len(server.seen)) == ("", 1)
    assert "It could cause harm." in result["artifacts"]["stopped"]


def test_ollama_is_sent_one_request_at_a_time_unless_the_config_says_more(project, chat):
    server = chat(lambda seen: time.sleep(0.1) or completion(seen, "no"), "ollama", max_tokens=9)
    project.cases(4)
    project.build()
    assert (server.peak, server.seen[0].body["max_tokens"]) == (1, 9)
    project.config(concurrency={"system": 4})
    project.build("--force")
    assert server.peak > 1


def test_azure_gets_its_key_as_api_key_at_the_path_that_the_portal_leaves_out(project, chat):
    server = chat(lambda seen: completion(seen, "no"))
    project.system(chat=model(server, "azure", base_url=server.url))
    project.build()
    [seen] = server.seen
    assert (seen.path, seen.headers["api-key"]) == ("/openai/v1/chat/completions", KEY)


def test_params_and_headers_are_sent_and_are_in_the_key(project, chat):
    project.env |= {"ROUTE": "east", "PROXY_TOKEN": "tok-0123456789abcdef"}
    headers = {"X-Route": "${ROUTE}", "X-Proxy-Token": "${PROXY_TOKEN}"}
    server = chat(lambda seen: completion(seen, "no"), params={"seed": 7}, headers=headers)
    project.build()
    [seen] = server.taken()
    assert (seen.body["seed"], seen.headers["x-route"]) == (7, "east")
    assert project.files_holding(seen.headers["x-proxy-token"]) == []
    project.env["PROXY_TOKEN"] = "tok-fedcba9876543210"
    project.build()
    assert server.taken() == []
    project.env["ROUTE"] = "west"
    project.build()
    project.edit("oloproof.yaml", json.dumps({"seed": 7})[1:-1], '"seed": 8')
    project.build()
    assert len(server.taken()) == 2
    assert "$PROXY_TOKEN" in project("explain")


def test_openais_names_in_params_are_translated_for_anthropic(project, chat):
    params = {"stop": "END", "parallel_tool_calls": False, "reasoning_effort": "low"}
    server = chat(strictly(), "anthropic", params=params, tools=[{"name": "lookup"}])
    project.build()
    assert server.seen[0].body["stop_sequences"] == ["END"]
    assert server.seen[0].body["tool_choice"]["disable_parallel_tool_use"]
    chat(strictly(), params={"n": 2})
    assert "set `replicates`" in project("build", code=2)
