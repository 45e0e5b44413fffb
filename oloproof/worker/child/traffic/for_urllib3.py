"""Patches urllib3, on which requests and boto3 are built."""

from __future__ import annotations

import io
from collections.abc import Iterator
from http.client import responses
from typing import Any

from oloproof.worker.child.traffic.bodies import Pieces, as_bytes, is_used_up
from oloproof.worker.child.traffic.exchange import Exchange
from oloproof.worker.child.traffic.outgoing import is_of_interest
from oloproof.worker.child.traffic.watcher import TrafficWatcher


def install(urllib3: Any, watcher: TrafficWatcher) -> None:
    send = urllib3.HTTPConnectionPool.urlopen

    class Response(urllib3.HTTPResponse):  # type: ignore[misc]
        """A reply whose body comes from a file, and not from a connection."""

        def stream(self, amt: int | None = 2**16, decode_content: Any = None) -> Iterator[bytes]:
            """Gives each piece as it comes, as a chunked reply does."""
            if hasattr(urllib3.HTTPResponse, "read1"):
                while piece := self.read1(amt, decode_content):
                    yield piece
            elif self.headers.get("content-encoding"):
                yield from super().stream(amt, decode_content)
            else:
                if getattr(self, "_decoded_buffer", None):
                    yield self.read(len(self._decoded_buffer), decode_content)
                while not self._fp.closed and (piece := self._fp.read1(amt or -1)):
                    yield piece

    def respond(exchange: Exchange, live: Any, asked: tuple[str, str], options: Any) -> Any:
        def close() -> None:
            exchange.close()
            if live is not None:
                live.close()
                live.release_conn()

        pieces = exchange.replayed() if live is None else exchange.recorded(_pieces_of(live))
        response = Response(
            io.BufferedReader(Pieces(pieces, close)),
            [(n, value) for n, value in exchange.headers if n.lower() != "transfer-encoding"],
            exchange.status,
            version=11,
            reason=responses.get(exchange.status) if live is None else live.reason,
            preload_content=options.get("preload_content", True),
            decode_content=options.get("decode_content", True),
            enforce_content_length=False,
            retries=live and live.retries,
            request_method=asked[0],
            request_url=asked[1],
        )
        if live is not None and not options.get("preload_content", True):
            response._original_response = _CookieHolder(live._original_response)
        return response

    def urlopen(
        pool: Any,
        method: str,
        url: str,
        body: Any = None,
        headers: Any = None,
        *more: Any,
        **options: Any,
    ) -> Any:
        if not is_of_interest(watcher, method, whole := _whole_url(pool, url)):
            return send(pool, method, url, body, headers, *more, **options)
        data = as_bytes(body)
        if is_used_up(body):
            body, options["body_pos"] = data, None
        timeout = options.get("timeout", pool.timeout)
        request = (method, whole, (headers or pool.headers).items(), data)
        limit = pool.pool.maxsize if pool.block and pool.pool else None
        exchange = Exchange(watcher, request, getattr(timeout, "_read", timeout), None, limit)
        if not exchange.ask():
            return send(pool, method, url, body, headers, *more, **options)
        if exchange.status:
            return respond(exchange, None, (method, url), options)
        with exchange:
            unread = {**options, "preload_content": False, "release_conn": False}
            live = send(pool, method, url, body, headers, *more, **unread)
            exchange.answered(live.status, live.headers.items())
        return respond(exchange, live, (method, url), options)

    urllib3.HTTPConnectionPool.urlopen = urlopen


class _CookieHolder:
    """requests finds cookies in the standard library's response, whose body is read elsewhere."""

    def __init__(self, original: Any) -> None:
        self.msg = original.msg

    def isclosed(self) -> bool:
        return False

    def close(self) -> None:
        pass


def _pieces_of(live: Any) -> Iterator[bytes]:
    if live.chunked or not hasattr(live, "read1"):  # urllib3 gained read1 in 2.2.
        yield from live.stream(2**16, decode_content=False)
    else:
        yield from iter(lambda: live.read1(2**16, decode_content=False), b"")


def _whole_url(pool: Any, url: str) -> str:
    """Through a proxy, the library gives the whole URL itself."""
    if not url.startswith("/"):
        return url
    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    is_usual = pool.port in (None, {"http": 80, "https": 443}.get(pool.scheme))
    return (
        f"{pool.scheme}://{host}{url}" if is_usual else f"{pool.scheme}://{host}:{pool.port}{url}"
    )
