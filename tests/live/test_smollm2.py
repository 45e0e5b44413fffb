"""A real model on llama.cpp. It is too small to judge anything, so this proves the plumbing."""

import shutil
import subprocess
from types import SimpleNamespace

import httpx
import pytest

from tests.support.data import REPOSITORY
from tests.support.project import wait_until
from tests.support.server import model, unused_port

pytestmark = pytest.mark.live
ROUTES = pytest.mark.parametrize("provider", ["openai", "openai_compatible", "anthropic"])


@pytest.fixture(scope="module")
def llama():
    folder, port = REPOSITORY / ".live", str(unused_port())
    program = shutil.which("llama-server") or folder / "llama/bin/llama-server"
    command = [program, "-m", folder / "smollm2.gguf", "--host", "127.0.0.1", "--port", port]
    command += ["-c", "4096", "-np", "1", "-t", "2", "--offline", "--no-ui"]
    command += ["--chat-template-file", REPOSITORY / "tests/live/chat_template.jinja"]
    url = f"http://127.0.0.1:{port}"

    def healthy():
        assert server.poll() is None, "llama-server ended"
        try:
            return httpx.get(f"{url}/health").is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(healthy)
            yield SimpleNamespace(url=url)
        finally:
            server.kill()


@pytest.fixture
def smol(project, llama, provider):
    project.env |= {"OPENAI_API_KEY": "unused", "ANTHROPIC_API_KEY": "unused"}
    project.config(concurrency={"system": 1, "judge": 1})
    return model(llama, provider, temperature=0, timeout_s=120)


@ROUTES
def test_a_chat_system_and_a_judge(project, smol):
    capitals = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome"}
    project.cases(
        [{"id": name, "input": name, "expected": city} for name, city in capitals.items()]
    )
    project.system(chat=smol | {"prompt": "What is the capital of {{ input }}?", "max_tokens": 24})
    judge = {
        "type": "rubric_judge",
        "rubric_text": "It names the expected city.",
        "max_tokens": 200,
    }
    project.config(evaluators=[{"type": "contains"}, judge | smol])
    print(project("run"))
    results = project.results()
    assert "Paris" in results["France"]["output"]
    verdicts = [result["judgments"]["rubric_judge"] for result in results.values()]
    print(*verdicts, sep="\n")
    assert all(verdict["input_tokens"] > 100 for verdict in verdicts)
    if smol["provider"] == "anthropic":  # On this route llama.cpp ignores the verdict's schema.
        assert all(
            v["status"] == "OK" or ("verdict" in v["note"] and v["detail"]) for v in verdicts
        )
    else:
        assert all(verdict["status"] == "OK" for verdict in verdicts)
    assert "execution 3 hit/0 miss" in project("run")


@ROUTES
def test_personas_end_in_a_recorded_ending_or_a_clear_error(project, smol):
    goals = [
        "Get a refund for a broken kettle.",
        "Learn when a parcel will come.",
        "Change an address.",
    ]
    project.cases(
        [{"input": {"persona": {"description": "A customer.", "goal": goal}}} for goal in goals]
    )
    project.system(
        chat=smol | {"max_tokens": 24}, simulated_user=smol | {"max_turns": 2, "max_tokens": 24}
    )
    project.config(evaluators=[{"type": "conversation_completed"}])
    print(project("run"))
    for result in project.results().values():
        recorded = result["artifacts"]["conversation/v1"]
        print(recorded["ending"], result["note"], recorded["turns"])
        assert recorded["turns"]
        assert recorded["ending"] or "the simulated user" in result["note"]


@ROUTES
def test_messages_and_params(project, smol):
    history = [
        {"role": "user", "content": "What is the capital of Italy?"},
        {"role": "assistant", "content": "The capital of Italy is Rome."},
    ]
    project.cases([{"id": "c", "input": {"history": history, "q": "France"}, "expected": "Paris"}])
    question = {"role": "user", "content": "What is the capital of {{ input.q }}?"}
    chat = smol | {"messages": ["{{ input.history }}", question], "max_tokens": 24}
    project.system(chat=chat)
    project.build()
    whole = project.outputs()["c"]
    stop = "stop_sequences" if smol["provider"] == "anthropic" else "stop"
    project.system(chat=chat | {"params": {stop: ["Paris"]}})
    project.build()
    print(whole, project.outputs())
    assert "Paris" in whole
    assert project.outputs()["c"].strip() == whole.partition("Paris")[0].strip()


@ROUTES
def test_tools(project, smol):
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [{"name": "weather", "description": "Gives a city's weather.", "parameters": city}]
    function = {"name": "weather", "arguments": '{"city": "Rome"}'}
    example = [  # The model is too small to call a tool unless it has just seen that done.
        {"role": "user", "content": "What is the weather in Rome?"},
        {
            "role": "assistant",
            "tool_calls": [{"id": "t", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "t", "content": "Sunny."},
    ]
    question = {"role": "user", "content": "What is the weather in Paris?"}
    project.cases([{"id": "c", "input": [*example, question]}])
    project.system(
        chat=smol | {"tools": tools, "params": {"tool_choice": "required"}, "max_tokens": 100}
    )
    check = "tool_calls[0].name == 'weather' and tool_calls[0].arguments.city == 'Paris'"
    project.config(evaluators=[{"type": "expression", "criterion": "calls", "check": check}])
    project("build")
    print(project("inspect", "latest", "--case", "c", "--calls"))
    assert project.results()["c"]["judgments"]["calls"]["passed"]
