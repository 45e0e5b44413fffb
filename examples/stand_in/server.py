"""A stand-in for OpenAI's API, so that the examples need no key. It only matches words.

`oloproof init` copies it into the rag, agent and classifier examples.
"""

import argparse
import json
import re
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

DIMENSIONS = 512
COMMON = {"the", "and", "can", "how", "what", "for", "you", "are", "does", "with", "have", "when"}
INVENTED = "Every order also comes with a free gift."


def words(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in COMMON}


def closest(text: str, choices: list[str]) -> str:
    return max(choices, key=lambda choice: len(words(choice) & words(text)))


def sentences(text: str) -> list[str]:
    return re.findall(r"\w[^.?!]*[.?!]?", text)


def embedding(text: str) -> list[int]:
    places = {zlib.crc32(word.encode()) % DIMENSIONS for word in words(text)}
    return [int(place in places) for place in range(DIMENSIONS)]


def claims(prompt: str) -> str:
    """As a faithfulness judge: a sentence has support if the context holds it word for word."""
    answer, context = (
        json.loads(re.findall(f"<{t}>(.*)</{t}>", prompt)[0]) for t in ("answer", "context")
    )
    found = [(claim, claim in " ".join(context)) for claim in sentences(answer)]
    listed = [{"claim": c, "support": c if known else "", "supported": known} for c, known in found]
    return json.dumps({"claims": listed})


def pick(instructions: str, question: str) -> str:
    """Finds the line `[name] text` that is most like the question. Gives its name or a sentence."""
    line = closest(question, re.findall(r"(?m)^\[.*", instructions))
    name, _, text = line[1:].partition("] ")
    if "name alone" in instructions:
        return name
    extra = "" if "only what the passages say" in instructions else f" {INVENTED}"
    return f"{closest(question, sentences(text))}{extra} [{name}]"


def act(messages: list[Any], tools: list[Any]) -> dict[str, Any]:
    """As an agent: calls one tool for each sentence of the request, and then reports back."""
    request = messages[1]["content"]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if len(results) == len(steps := sentences(request)):
        return {"content": " ".join(results)}
    described = {tool["function"]["description"]: tool["function"] for tool in tools}
    tool = described[closest(steps[len(results)], [*described])]
    arguments = {
        name: found[0]
        for name, schema in tool["parameters"]["properties"].items()
        if (found := re.search(schema["pattern"], request))
    }
    function = {"name": tool["name"], "arguments": json.dumps(arguments)}
    return {
        "tool_calls": [{"id": f"call_{len(results)}", "type": "function", "function": function}]
    }


def respond(path: str, body: Any) -> dict[str, Any]:
    usage = {"prompt_tokens": len(json.dumps(body).split()), "completion_tokens": 0}
    if path.endswith("/embeddings"):
        return {"data": [{"embedding": embedding(text)} for text in body["input"]], "usage": usage}
    first, last = (body["messages"][place]["content"] for place in (0, -1))
    if "tools" in body:
        said = act(body["messages"], body["tools"])
    else:
        said = {"content": claims(last) if "<context>" in last else pick(first, last)}
    usage["completion_tokens"] = len(json.dumps(said).split())
    choice = {"message": {"role": "assistant"} | said, "finish_reason": "stop"}
    return {"choices": [choice], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(respond(self.path, body)).encode())

    def log_message(self, *arguments: Any) -> None:
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8797)
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"A stand-in, not a model, on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
