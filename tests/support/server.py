"""A loopback HTTP server that a test scripts, and each vendor's wire format."""

import json
import re
import socket
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import GeneratorType
from typing import Any, NamedTuple

DROP = "drop the connection"
STALL = "send half a body, then nothing"


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: Any
    at: float

    @property
    def prompt(self):
        texts = [message["content"] for message in self.body["messages"]]
        return "\n".join([self.body.get("system", ""), *texts])

    def tag(self, name):
        [text] = re.findall(f"<{name}>(.*?)</{name}>", self.prompt, re.DOTALL)
        return json.loads(text)


class Status(NamedTuple):
    code: int
    body: Any = ""
    headers: tuple = ()


class Server(ThreadingHTTPServer):
    """`respond` takes what was Seen, and gives JSON data, a Status, DROP, STALL or a stream."""

    request_queue_size = 256

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.seen, self.peak, self.active = respond, [], 0, 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def taken(self):
        """The requests since this was last asked."""
        seen, self.seen = self.seen, []
        return seen

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, self.path, headers, _parsed(raw), time.time())
        with server.lock:
            server.seen.append(seen)
            server.active += 1
            server.peak = max(server.peak, server.active)
        try:
            reply = server.respond(seen)
        finally:
            with server.lock:
                server.active -= 1
        with suppress(OSError):
            self._send(reply)

    do_GET = do_PUT = do_POST

    def _send(self, reply):
        self.close_connection = reply in (DROP, STALL)
        if reply == STALL:
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"a":')
            self.server.closing.wait(30)
        if self.close_connection:
            return
        code, body, headers = reply if isinstance(reply, Status) else Status(200, reply)
        if isinstance(body, GeneratorType):
            self._stream(body, headers or [("Content-Type", "text/event-stream")])
            return
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        for name, value in (*headers, ("Content-Length", len(content))):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, events, headers):
        self.send_response(200)
        for name, value in headers:
            self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with closing(events):
            for event in events:
                if event == DROP:
                    self.close_connection = True
                    return
                if not isinstance(event, bytes):
                    event = f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass


def _parsed(raw):
    try:
        return json.loads(raw or "null")
    except ValueError:
        return raw


def completion(seen, text, cut=False):
    """`text` in the wire format of the route that was called: 10 tokens in, and 5 out."""
    if seen.path.endswith("/v1/messages"):
        return {
            "content": [
                {"type": "thinking", "thinking": "maybe yes"},
                {"type": "text", "text": text},
            ],
            "stop_reason": "max_tokens" if cut else "end_turn",
            "usage": {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 5},
        }
    message = {"role": "assistant", "content": text, "reasoning_content": "maybe yes"}
    return {
        "choices": [{"message": message, "finish_reason": "length" if cut else "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5},
    }


def model(server, provider="openai_compatible", **settings):
    return {"provider": provider, "model": "m", "base_url": f"{server.url}/v1"} | settings


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
