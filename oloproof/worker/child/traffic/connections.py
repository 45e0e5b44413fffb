"""Fails a replayed call wherever httpx's connections would fail a real one.

A replay uses no connection. Without this, an edit that closes a client too early, carries it to a
new event loop or never closes its replies would pass, although every real call then fails.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator
from time import monotonic
from typing import Any

from oloproof.sdk import ACTIVE_CASE
from oloproof.worker.child.traffic.bodies import is_stream
from oloproof.worker.child.traffic.headers import Named, header
from oloproof.worker.child.traffic.loops import running_loop

_POLL_SECONDS = 0.005


class Connections:
    """The connections that one transport would have, if its replays had been real calls."""

    def __init__(self, httpx: Any, transport: Any) -> None:
        self._httpx, pool = httpx, getattr(transport, "_pool", None)
        self.limit: int | None = getattr(pool, "_max_connections", None)
        self._keeps_alive = bool(getattr(pool, "_max_keepalive_connections", 0))
        self._busy: dict[object, Any] = {}  # For each open reply, its task or thread, and its case.
        self._idle_on: Any = None  # The event loop of a connection that waits to be used again.
        if pool is not None:
            self._close_with(pool)

    def waits(self, timeout: float | None) -> Iterator[float]:
        """The seconds to sleep before a request, or else the error that a real one would raise.

        It waits only for replies that its own task or an ended case left open. The wait for any
        other is already part of each stored call's time.
        """
        loop, self._idle_on = self._idle_on, None
        if loop is not None and loop.is_closed():
            raise RuntimeError("Event loop is closed")
        started = monotonic()
        while self.limit and len(self._busy) >= self.limit and self._left_open() >= self.limit:
            if isinstance(timeout, (int, float)) and monotonic() - started > timeout:
                raise self._httpx.PoolTimeout("every connection has a reply that was left open")
            yield _POLL_SECONDS

    def take(self) -> object:
        """Hold a connection for a reply. The other methods know that reply by what this gives."""
        reply = object()
        self._busy[reply] = _caller(), ACTIVE_CASE.get(None)
        return reply

    def read(self, reply: object, headers: Named) -> None:
        """Before each piece of a reply. A short reply comes with its headers, and needs no more."""
        if reply not in self._busy and is_stream(header(headers, "content-type")):
            raise self._httpx.ReadError("the client has been closed")

    def release(self, reply: object, is_reusable: bool) -> None:
        if self._busy.pop(reply, None) and is_reusable and self._keeps_alive:
            self._idle_on = running_loop() or None

    def _left_open(self) -> int:
        me, holders = _caller(), [*self._busy.values()]
        return sum(caller is me or bool(case and case._has_ended) for caller, case in holders)

    def _close_with(self, pool: Any) -> None:
        """However a client is closed, it closes its pool. An async pool gives a coroutine."""
        name = "aclose" if hasattr(pool, "aclose") else "close"
        close, own = getattr(type(pool), name), weakref.ref(pool)

        def closing() -> Any:
            self._busy.clear()
            self._idle_on = None
            return close(own())

        setattr(pool, name, closing)


def _caller() -> Any:
    if running_loop():
        import asyncio

        return asyncio.current_task()
    return threading.current_thread()
