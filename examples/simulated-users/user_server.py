"""A stand-in for the model that plays customers. It is no model: it follows a few rules."""

import argparse
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tagged(name: str, text: str):
    found = re.search(f"<{name}>(.*)</{name}>", text)
    return found and json.loads(found[1])


def respond(messages: list[dict[str, str]]) -> str:
    if conversation := tagged("conversation", messages[0]["content"]):  # The goal check.
        return "yes" if conversation[-1]["assistant"].startswith("Done:") else "no"
    facts, answer = tagged("persona", messages[0]["content"])["facts"], messages[-1]["content"]
    if len(messages) == 2:
        return f"Hello, {facts['problem']}"
    if "order number" in answer:
        return f"Sure, the order number is {facts['order']}."
    if "postcode" in answer:
        return f"The postcode is {facts['postcode']}."
    if "cannot" in answer:
        return "That is a pity. I will try ringing you instead. [LEAVE]"
    return "Could you say that another way?"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": respond(request["messages"])}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *arguments: object) -> None:
        """Hundreds of requests would bury the tutorial's output."""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8797)
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"A stand-in, not a model, on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
