"""A `chat` system against servers that speak each vendor's wire format."""

import time
from email.utils import formatdate

import pytest

from tests.support.server import DROP, STALL, Status, completion, model, unused_port

KEY = "sk-a-secret-test-key"
VENDORS = ["openai", "anthropic"]


@pytest.fixture
def chat(project):
    project.env |= {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}
    project.cases([{"id": "c", "input": {"q": "Is it?"}, "expected": "no"}])
    return lambda server, *a, **settings: project.system(chat=model(server, *a, **settings))


def test_what_each_vendor_is_sent(project, chat, serve):
    server = serve(lambda seen: completion(seen, "<think>maybe yes</think>\nno"))
    sent = {}
    for vendor in (*VENDORS, "openai_compatible"):
        chat(server, vendor, prompt="Q: {{ input.q }}", system_prompt="Be brief.", max_tokens=9)
        project.build()
        result = project.results()["c"]
        assert (result["output"], result["input_tokens"], result["output_tokens"]) == ("no", 10, 5)
        [sent[vendor]] = server.taken()
    user, system = (
        {"role": "user", "content": "Q: Is it?"},
        {"role": "system", "content": "Be brief."},
    )
    assert {vendor: seen.body for vendor, seen in sent.items()} == {
        "openai": {"model": "m", "messages": [system, user], "max_completion_tokens": 9},
        "openai_compatible": {"model": "m", "messages": [system, user], "max_tokens": 9},
        "anthropic": {"model": "m", "messages": [user], "system": "Be brief.", "max_tokens": 9},
    }
    assert sent["openai"].path == "/v1/chat/completions"
    assert sent["openai"].headers["authorization"] == f"Bearer {KEY}"
    assert "authorization" not in sent["openai_compatible"].headers
    assert sent["anthropic"].headers["x-api-key"] == KEY
    assert sent["anthropic"].headers["anthropic-version"] == "2026-10-21"


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_schema_and_a_temperature(project, chat, serve, vendor):
    server, schema = (
        serve(lambda seen: completion(seen, '```json\n{"a": 1}\n```')),
        {"type": "object", "properties": {"a": {"type": "integer"}}, "additionalProperties": False},
    )
    chat(server, vendor, response_schema=schema, temperature=0)
    project.build()
    assert project.outputs() == {"c": {"a": 1}}
    [seen] = server.seen
    assert seen.body["temperature"] == 0
    if vendor == "anthropic":
        assert seen.headers["anthropic-version"] == "2023-06-01"
        assert seen.body["output_config"] == {"format": {"type": "json_schema", "schema": schema}}
    else:
        assert seen.body["response_format"]["json_schema"]["schema"] == schema


@pytest.mark.parametrize("vendor", VENDORS)
def test_each_passing_trouble_is_retried(project, chat, serve, vendor):
    troubles = {
        "seconds": lambda: Status(429, {}, [("Retry-After", 1)]),
        "date": lambda: Status(
            429, {}, [("Retry-After", formatdate(time.time() + 2, usegmt=True))]
        ),
        "5xx": lambda: Status(529, {"type": "error", "error": {"message": "Overloaded"}}),
        "dropped": lambda: DROP,
        "stalled": lambda: STALL,
    }
    names = [*troubles]
    server = serve(lambda seen: troubles.pop(seen.prompt.strip(), lambda: completion(seen, "no"))())
    project.cases([{"input": name, "expected": "no"} for name in names])
    chat(server, vendor, timeout_s=1)
    assert "5 / 5 observed" in project("run", code=0)
    times = {name: [s.at for s in server.seen if s.prompt.strip() == name] for name in names}
    assert {len(each) for each in times.values()} == {2}
    assert all(times[name][1] - times[name][0] >= 1 for name in ("seconds", "date"))


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_200_with_an_error_is_called_again_next_time(project, chat, serve, vendor):
    errors = {"1": {"error": {"code": 403, "message": "upstream broke"}}}
    server = serve(lambda seen: errors.pop(seen.prompt.strip(), None) or completion(seen, "no"))
    project.cases(3)
    chat(server, vendor)
    assert "1 case: provider answered 200 with an error: upstream broke" in project("build", code=5)
    server.taken()
    project.build()
    assert [seen.prompt.strip() for seen in server.seen] == ["1"]


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_401_stops_the_pool_and_the_key_that_it_echoes_is_in_no_file(
    project, chat, serve, vendor
):
    server = serve(lambda seen: Status(401, {"error": {"message": "x" * 240 + f"Bad key {KEY}"}}))
    project.cases(50)
    chat(server, vendor)
    project.policy({"min": 0.5}, block_on=["FAIL"])
    done = project("run", "--json", "--markdown", "r.md", "--junit", "r.xml", code=3)
    assert done.text.count("50 cases: provider answered HTTP 401") == 1
    assert len(server.seen) <= 8
    shown = project("inspect", "latest", "--all", "--json")
    assert "[secret:" in shown
    assert KEY[:8] not in done.text + shown.text
    assert project.files_holding(KEY[:8]) == []


def test_a_service_that_is_down_is_reported_once(project):
    address = f"127.0.0.1:{unused_port()}"
    project.cases(300)
    project.system(
        chat={"provider": "openai_compatible", "model": "m", "base_url": f"http://{address}"}
    )
    assert (
        project("run", code=5).text.count(f"300 cases: provider connection failed ({address})") == 1
    )


def test_a_key_is_needed_only_while_something_is_stale(project, chat, serve):
    server = serve(lambda seen: completion(seen, "no"))
    chat(server, "openai", api_key_env="MY_CREDENTIAL")
    assert "MY_CREDENTIAL is not set" in project("run", code=2)
    project.write(".env", f"MY_CREDENTIAL={KEY}")
    project("run", code=0)
    project.write(".env", "")
    project("run", code=0)
    assert len(server.seen) == 1


def test_the_model_the_address_the_sampling_and_the_prompt_are_each_in_the_key(
    project, chat, serve
):
    first, second = (serve(lambda seen: completion(seen, "no")) for _ in range(2))
    project.write("p.md", "{{ input.q }}")
    chat(first, prompt_file="p.md", temperature=0.5)
    project.build()
    for change, cause in [
        (lambda: chat(first, prompt_file="p.md"), "chat.temperature removed"),
        (lambda: chat(first, prompt_file="p.md", model="n"), 'chat.model changed ("m" → "n")'),
        (lambda: chat(second, prompt_file="p.md", model="n"), "chat.base_url changed"),
        (lambda: project.write("p.md", "Say: {{ input.q }}"), "p.md changed"),
    ]:
        change()
        assert f"1 case: {cause}" in project("build", code=0)
    chat(second, prompt="Say: {{ input.q }}", model="n", timeout_s=5)
    project.build()
    assert len(first.seen + second.seen) == 5


def test_a_cut_off_answer_is_kept_and_says_so(project, chat, serve):
    chat(serve(lambda seen: completion(seen, "It is", cut=True)))
    project.build()
    result = project.results()["c"]
    assert (result["output"], result["artifacts"]) == ("It is", {"stopped": "max_tokens"})
