"""A stand-in for a chat API. It is no model: it repeats notes, and judges by matching text."""

import argparse
import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def respond(prompt: str) -> str:
    if tagged := re.search(r"<case>(.*)</case>", prompt):
        case = json.loads(tagged[1])
        found = str(case.get("expected", "")).lower() in str(case["output"]).lower()
        rationale = f"The expected fact is {'there' if found else 'not there'}."
        return json.dumps({"rationale": rationale, "pass": found})
    note = re.search(r"Note: (.*)", prompt)
    return note[1].split(". ")[0] if note else "I do not know."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        text = respond(messages[-1]["content"])
        time.sleep(0.2)
        words = sum(len(message["content"].split()) for message in messages)
        reply = {
            "choices": [
                {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            ],
            "usage": {"prompt_tokens": words, "completion_tokens": len(text.split())},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8796)
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"A stand-in, not a model, on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
