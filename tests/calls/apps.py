"""A small client for the tests' applications, and ways to edit those."""

import sqlite3
import zlib
from contextlib import closing
from textwrap import dedent

from tests.support.server import Status
from tests.support.vendors import JSON

KEY = "sk-test-0123456789abcdefghijklmn"
SAID = {"choices": [{"index": 0, "delta": {"content": "Q0 Q1 Q2 Q3"}}]}
CLIENT = """
import asyncio, json, os, sys
sys.modules["httpx._main"] = None  # Its command line would take half of the import's time.
import httpx

URL = os.environ["OPENAI_BASE_URL"]
HEADERS = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
http = httpx.Client(headers=HEADERS, verify=False)

def body(text, **more):
    return {"model": "m", "messages": [{"role": "user", "content": text}], **more}

def post(path, data, **options):
    return http.post(URL + path, json=data, **options).raise_for_status().json()

def ask(text, **more):
    return post("/chat/completions", body(text, **more))["choices"][0]["message"]["content"]

async def ask_async(text):
    async with httpx.AsyncClient(headers=HEADERS, verify=False) as client:
        reply = await client.post(URL + "/chat/completions", json=body(text))
    return reply.json()["choices"][0]["message"]["content"]

def embed(text):
    return post("/embeddings", {"model": "e", "input": text})["data"][0]["embedding"]

def pieces(text, **more):
    data = body(text, stream=True, **more)
    with http.stream("POST", URL + "/chat/completions", json=data) as reply:
        for line in reply.iter_lines():
            if line == "data: [DONE]":
                return
            for choice in json.loads(line[6:] or "{}").get("choices", ()):
                yield choice["delta"].get("content", "")

def agent(text, tool=lambda question: "notes on " + question):
    request = body(text, tools=[{"type": "function", "function": {"name": "lookup"}}])
    while True:
        message = post("/chat/completions", request)["choices"][0]["message"]
        if not message.get("tool_calls"):
            return message["content"]
        [call] = message["tool_calls"]
        result = tool(**json.loads(call["function"]["arguments"]))
        answered = {"role": "tool", "tool_call_id": call["id"], "content": result}
        request["messages"] += [message, answered]
"""


def questions(number, prefix="c"):
    return [{"id": f"{prefix}{n}", "input": f"Q{n}", "expected": f"Q{n}"} for n in range(number)]


def code(project, body, top="", kind="def"):
    project.app(body, top=f"from client import *\n{dedent(top)}", kind=kind)


def add_log_line(project):
    project.edit("app.py", "    called(given)\n", "    called(given)\n    len('a log line')\n")


def paid_by(project, vendor, *arguments, code=0):
    """How many calls a build pays for. What it said is left in `project.said`."""
    vendor.paid()
    project.build(*arguments, code=code)
    return len(vendor.paid())


def error(status, message="It failed."):
    return Status(status, {"error": {"message": message}}, (JSON,))


def trickle(vendor, seconds, event=SAID):
    """A stream that repeats one event for so long, and then ends well."""
    yield SAID
    for _ in range(round(seconds / 0.05)):
        if not vendor.closing.wait(0.05):
            yield event
    yield b"data: [DONE]\n\n"


def check(name, text):
    return {"type": "expression", "criterion": name, "check": text}


def verdicts(project, name):
    """Each case's verdict, or its status if it has none."""
    found = (result["judgments"][name] for result in project.results().values())
    return [each["passed"] if each["status"] == "OK" else each["status"] for each in found]


def stored_bytes(app):
    """All that is in the store, with the calls decompressed."""
    with closing(sqlite3.connect(app.root / ".oloproof/evidence.db")) as store:
        rows = store.execute("SELECT body FROM calls UNION ALL SELECT body FROM call_parts")
        return b"".join(zlib.decompress(body) for (body,) in rows)
