"""All of a request but its body. Most calls repeat it, so it is worked out and written once."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from oloproof.apis.routes import MANNER
from oloproof.worker.child.traffic.deadlines import NEVER
from oloproof.worker.child.traffic.headers import Headers, Named, as_text, header

_AMPLE_CONNECTIONS = 100  # No library has a lower limit by default.
_LENGTH = ("content-length", b"content-length")


class Envelope:
    """A request's method, URL and headers, and the limits of its client.

    `written` is JSON text inside a JSON string, so that the parent too need read it only once.
    """

    def __init__(
        self,
        method: str,
        url: str,
        headers: Headers,
        read_timeout: Any,
        total_timeout: Any,
        connections: int | None,
    ) -> None:
        self.method, self.headers = method.upper(), as_text(headers)
        timeouts = (read_timeout, total_timeout)
        self.headers += [(MANNER, f) for f in [*_manners(url, self.headers, timeouts, connections)]]
        sent = [pair for pair in self.headers if pair[0].lower() not in _LENGTH]
        limits = map(_milliseconds, timeouts)
        self.written = json.dumps(json.dumps([self.method, url, sent, *limits]))


_remembered = lru_cache(256, typed=True)(Envelope)


def envelope_of(
    request: tuple[str, str, Headers, bytes],
    read_timeout: Any,
    total_timeout: Any,
    connections: int | None,
) -> Envelope:
    """A length that is right is left out, since it differs from one call to the next."""
    method, url, headers, body = request
    size = len(body)
    sizes = (size, str(size), b"%d" % size)
    lasting = tuple([h for h in headers if h[1] not in sizes or h[0].lower() not in _LENGTH])
    try:
        return _remembered(method, url, lasting, read_timeout, total_timeout, connections)
    except TypeError:  # The application gave a value that cannot be hashed.
        return Envelope(method, url, lasting, read_timeout, total_timeout, connections)


def _manners(
    url: str, headers: Named, timeouts: tuple[Any, Any], connections: int | None
) -> Iterator[str]:
    """The facts about a request's client that could make a real call fail. Most have none."""
    if connections and connections < _AMPLE_CONNECTIONS:
        yield f"{connections} connections"
    if any(isinstance(timeout, str) for timeout in timeouts):
        yield "a timeout that is text"
    if header(headers, "content-length"):
        yield "a wrong length"
    if (host := header(headers, "host")) not in url.lower():
        yield f"for the host {host}"


def _milliseconds(seconds: Any) -> float | None:
    return seconds * 1000 if isinstance(seconds, (int, float)) and 0 < seconds < NEVER else None
