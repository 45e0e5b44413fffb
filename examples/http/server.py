"""A stand-in for your service. It is no model: it looks answers up in a table."""

import argparse
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

TABLE = """
France Paris, Japan Tokyo, Kenya Nairobi, Peru Lima, Norway Oslo, Egypt Cairo, Canada Ottawa,
Chile Santiago, Ghana Accra, Italy Rome, Nepal Kathmandu, Spain Madrid, Cuba Havana, Fiji Suva,
Greece Athens, Poland Warsaw, Qatar Doha, Senegal Dakar, Thailand Bangkok, Uruguay Montevideo,
Austria Vienna, Ireland Dublin, Jordan Amman, Australia Sydney
"""
CAPITALS = dict(pair.split() for pair in TABLE.split(","))
REQUESTS = count(1)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["question"]
        if next(REQUESTS) % 15 == 0:  # As real services do, now and then.
            self.reply(429, {"error": "slow down"})
            return
        time.sleep(0.2)
        city = CAPITALS.get(question.split()[-1].rstrip("?"), "unknown to me")
        usage = {"in": len(question.split()), "out": 3}
        self.reply(200, {"answer": f"It is {city}.", "model": "stand-in", "usage": usage})

    def reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8795)
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"A stand-in, not a model, on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
