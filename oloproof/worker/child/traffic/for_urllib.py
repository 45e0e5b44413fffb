"""Patches the standard library's urllib."""

from __future__ import annotations

import io
from http.client import HTTPResponse, responses
from itertools import chain
from types import SimpleNamespace
from typing import Any

from oloproof.apis.routes import MANNER
from oloproof.worker.child.traffic.bodies import Pieces, as_bytes, is_used_up
from oloproof.worker.child.traffic.exchange import Exchange
from oloproof.worker.child.traffic.outgoing import is_of_interest
from oloproof.worker.child.traffic.watcher import TrafficWatcher


def install(urllib: Any, watcher: TrafficWatcher) -> None:
    send = urllib.AbstractHTTPHandler.do_open

    def do_open(handler: Any, connection: Any, request: Any, **options: Any) -> Any:
        method, url = request.get_method(), request.full_url
        if not is_of_interest(watcher, method, url):
            return send(handler, connection, request, **options)
        data = as_bytes(request.data)
        if is_used_up(request.data):
            request._data = data  # Setting `data` would drop the request's Content-Length.
        headers = request.header_items()
        if request.has_header("Accept-encoding"):
            headers.append((MANNER, "decompressed by the application"))
        exchange = Exchange(watcher, (method, url, headers, data), request.timeout)
        if not exchange.ask():
            return send(handler, connection, request, **options)
        if exchange.status:
            return _response(exchange, None, method, url)
        with exchange:
            live = send(handler, connection, request, **options)
            exchange.answered(live.status, live.getheaders())
        return _response(exchange, live, method, url)

    urllib.AbstractHTTPHandler.do_open = do_open


def _response(exchange: Exchange, live: Any, method: str, url: str) -> HTTPResponse:
    """The library parses the reply again, from what looks to it like a socket."""

    def close() -> None:
        exchange.close()
        if live is not None:
            live.close()

    reason = responses.get(exchange.status, "") if live is None else live.reason
    lines = [f"{n}: {value}" for n, value in exchange.headers if n.lower() != "transfer-encoding"]
    head = "\r\n".join([f"HTTP/1.1 {exchange.status} {reason}", *lines, "", ""]).encode("latin-1")
    body = exchange.replayed() if live is None else exchange.recorded(iter(live.read1, b""))
    file = io.BufferedReader(Pieces(chain([head], body), close))
    socket: Any = SimpleNamespace(makefile=lambda mode: file)
    response: Any = HTTPResponse(socket, method=method)
    response.begin()
    response.url, response.msg = url, response.reason
    return response  # type: ignore[no-any-return]
