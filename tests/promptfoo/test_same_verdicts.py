"""An imported project sends the same messages as promptfoo, and gives the same verdicts.

Each test in configs/ has its verdict as the last word of its description. `make test-promptfoo`
checks those words, and the messages, against promptfoo itself.
"""

import json
import re
import shutil
import string
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support.server import Status, completion
from tests.support.vendors import JSON

CONFIGS = sorted(Path(__file__).with_name("configs").iterdir())
KEYS = ("OPENAI", "ANTHROPIC", "AZURE", "GEMINI", "OPENROUTER")
each_config = pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)


def messages(seen):
    """As pairs of a role and a text, whichever API they came through."""
    found = []
    for message in seen.body.get("messages") or seen.body["contents"]:
        parts = message.get("content") or message["parts"]
        text = parts if isinstance(parts, str) else "".join(part["text"] for part in parts)
        found.append((message.get("role", "user"), text))
    return tuple(found)


def respond(seen):
    """The system repeats the last message. The judge passes an output that says KINDLY."""
    seen = seen._replace(path=seen.path.partition("?")[0])
    if seen.path.endswith("/embeddings"):
        [text] = given if isinstance(given := seen.body["input"], list) else [given]
        vector = [text.count(letter) for letter in string.ascii_lowercase]
        return {"data": [{"embedding": vector}], "usage": {"prompt_tokens": 1, "total_tokens": 1}}
    said = messages(seen)[-1][1]
    if seen.body.get("model") == "judge":
        passed = "KINDLY" in json.dumps(seen.body)
        verdict = {
            "pass": passed,
            "score": 0.9 if passed else 0,
            "category": "C" if passed else "D",
        }
        return completion(seen, json.dumps(verdict | {"reason": "So.", "rationale": "So."}))
    if "generateContent" in seen.path:
        return {"candidates": [{"content": {"parts": [{"text": said}]}, "finishReason": "STOP"}]}
    time.sleep(0.2 if said == "Give slow" else 0)
    reply = completion(seen, said.removeprefix("Give "))
    if "tools" in seen.body:
        function = {"name": "weather", "arguments": json.dumps({"city": said})}
        calls = [{"id": "call_1", "type": "function", "function": function}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
        reply["choices"] = [{"message": message, "finish_reason": "tool_calls"}]
    elif "choices" in reply:
        del reply["choices"][0]["message"]["reasoning_content"]
    else:
        del reply["content"][0]
        return Status(200, reply | {"type": "message", "role": "assistant"}, (JSON,))
    return reply


@pytest.fixture
def server(config, empty, serve):
    made = serve(respond)
    shutil.copytree(config, empty.root, dirs_exist_ok=True)
    empty.edit("promptfooconfig.yaml", "SERVER", made.url)
    empty.env |= {f"{name}_API_KEY": "sk-not-a-real-key" for name in KEYS}
    empty.env["PATH"] = f"{Path(sys.executable).parent}:{empty.env['PATH']}"
    return made


def sent(server):
    """The requests of the system under test, and the settings that shape a reply."""
    own = (each for each in server.taken() if each.body.get("model") not in ("judge", "embedder"))
    return {
        (
            messages(seen),
            seen.body.get("generationConfig", seen.body).get("temperature"),
            json.dumps([seen.body.get(key) for key in ("seed", "tools", "response_format")]),
        )
        for seen in own
    }


def imported_verdicts(project):
    said = project("import", "promptfoo", "promptfooconfig.yaml", "evals", code=0)
    assert "cannot pass" not in said and "is left out" not in said, said
    suite = (project.root / "evals/oloproof.yaml").read_text().partition("\nevaluators:")[0]
    found = Counter()
    for name in re.findall(r"(?m)^  (\S+):", suite.partition("\nvariants:")[2]) or [None]:
        project("run", "--config", "evals", *(("--variant", name) if name else ()), code=1)
        results = project("inspect", "latest", "--config", "evals", "--all", "--json").json[
            "results"
        ]
        for each in results:
            description = each["scenario_id"].partition(".")[0].replace("_", " ")
            found[description, each["judgments"]["assertions"]["passed"]] += 1
    return found


@each_config
def test_each_verdict_is_the_one_that_its_description_names(empty, server):
    found = imported_verdicts(empty)
    assert found and [each for each in found if each[1] is not each[0].endswith("pass")] == []


@pytest.mark.oracle
@each_config
def test_promptfoo_itself_agrees(empty, server, serve, tmp_path):
    ours, our_requests = imported_verdicts(empty), sent(server)
    quiet = dict.fromkeys(
        (f"PROMPTFOO_DISABLE_{n}" for n in ("TELEMETRY", "UPDATE", "SHARING")), "1"
    )
    quiet |= {
        "IS_TESTING": "1",
        "PROMPTFOO_REQUEST_BACKOFF_MS": "1",
        "PROMPTFOO_CONFIG_DIR": str(tmp_path / "promptfoo"),
    }
    quiet |= {"HTTPS_PROXY": serve(lambda seen: Status(403)).url, "NO_PROXY": "127.0.0.1"}
    command = ["promptfoo", "eval", "--no-cache", "--no-write", "--no-table", "-o", "out.json"]
    done = subprocess.run(
        command, cwd=empty.root, env=empty.env | quiet, capture_output=True, text=True
    )
    assert done.returncode == 100, done.stdout + done.stderr
    results = json.loads((empty.root / "out.json").read_text())["results"]["results"]
    errors = [each["error"] for each in results if each["failureReason"] == 2]
    theirs = Counter((each["testCase"]["description"], each["success"]) for each in results)
    assert (errors, theirs - ours, ours - theirs) == ([], {}, {})
    their_requests = sent(server)
    assert (their_requests - our_requests, our_requests - their_requests) == (set(), set())
