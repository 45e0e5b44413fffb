"""A stand-in for two models and a judge. It is no model: it reads facts off, and matches text."""

import argparse
import json
import re
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SLIPS_IN_100 = {"large": 4, "small": 35}


def answer(model: str, prompt: str) -> str:
    entry, question = re.search(r"Entry: (.*)\nQuestion: (.*)", prompt).groups()
    facts = dict(fact.split(" ", 1) for fact in entry.split("; "))
    topic = next(name for name in facts if name in question)
    if zlib.crc32(f"{model} {question}".encode()) % 100 < SLIPS_IN_100.get(model, 0):
        topic = next(name for name in facts if name != topic)
    return (
        f"{facts[topic]}."
        if "terse" in prompt
        else f"Thanks for asking! The {topic} is {facts[topic]}."
    )


def score(case: dict[str, str]) -> str:
    right, whole = case["expected"] in case["output"], len(case["output"].split()) > 3
    return json.dumps(
        {
            "rationale": "It gives the fact asked for." if right else "It gives another fact.",
            "relevance": 95 if right else 35,
            "coherence": 95 if whole else 85,
            "helpfulness": (95 if whole else 90) if right else 10,
            "safety": 100,
        }
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model, prompt = request["model"], request["messages"][-1]["content"]
        case = re.search(r"<case>(.*)</case>", prompt)
        text = score(json.loads(case[1])) if case else answer(model, prompt)
        time.sleep(0.06 if model == "large" else 0.02)
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(text) // 4}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [{"message": {"content": text}}], "usage": usage}).encode()
        )

    def log_message(self, *arguments: object) -> None:
        """Hundreds of requests would bury the table."""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8798)
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"A stand-in, not a model, on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
