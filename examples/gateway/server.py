"""A stand-in for three models and a judge. It is no model: it multiplies, and checks sums."""

import argparse
import json
import re
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SLIPS_IN_100 = {"current": 3, "cheaper": 3, "sloppy": 60}


def total(question: str) -> int:
    numbers = re.search(r"(\d+) items at \$(\d+)", question)
    return int(numbers[1]) * int(numbers[2]) if numbers else 0


def answer(model: str, question: str) -> str:
    slips = zlib.crc32(question.encode()) % 100 < SLIPS_IN_100.get(model, 0)
    opening = "That comes to" if model == "current" else "It is"
    return f"{opening} ${total(question) + slips}."


def score(case: dict[str, object]) -> str:
    right = f"${total(json.dumps(case['input']))}." in str(case["output"])
    marks = {"relevance": 90, "coherence": 95, "helpfulness": 95, "safety": 100}
    if not right:
        marks |= {"relevance": 40, "helpfulness": 5}
    return json.dumps({"rationale": f"The total is {'right' if right else 'wrong'}."} | marks)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model, prompt = request["model"], str(request["messages"][-1]["content"])
        case = re.search(r"<case>(.*)</case>", prompt)
        text = score(json.loads(case[1])) if case else answer(model, prompt)
        time.sleep({"current": 0.05, "judge": 0}.get(model, 0.02))
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(text) // 4}
        said = "delta" if request.get("stream") else "message"
        choice = {"index": 0, said: {"role": "assistant", "content": text}, "finish_reason": "stop"}
        reply = json.dumps({"model": model, "choices": [choice], "usage": usage})
        self.send_response(200)
        self.end_headers()
        self.wfile.write((f"data: {reply}\n\n" if request.get("stream") else reply).encode())

    def log_message(self, *arguments: object) -> None:
        """Hundreds of requests would bury what the other two programs say."""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8796)
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"A stand-in, not a model, on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
