"""Fails a replayed call wherever httpx's connections would fail a real one.

A replay uses no connection. Without this, an edit that closes a client too early, carries it to a
new event loop or never closes its replies would pass, although every real call then fails.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

from oloproof.sdk import ACTIVE_CASE
from oloproof.worker.child.traffic.bodies import is_stream
from oloproof.worker.child.traffic.exchange import running_loop
from oloproof.worker.child.traffic.stored import Named, header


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

    def check(self) -> None:
        """Before a request. It raises the error that finding a connection would raise."""
        loop, self._idle_on = self._idle_on, None
        if loop is not None and loop.is_closed():
            raise RuntimeError("Event loop is closed")
        if self.limit and len(self._busy) >= self.limit:
            me, holders = _caller(), [*self._busy.values()]
            stuck = sum(caller is me or bool(case and case._has_ended) for caller, case in holders)
            if stuck >= self.limit:
                raise self._httpx.PoolTimeout("every connection has a reply that was left open")

    def take(self) -> object:
        """Hold a connection for a reply. The other methods know that reply by what this gives."""
        self._busy[reply := object()] = _caller(), ACTIVE_CASE.get(None)
        return reply

    def read(self, reply: object, headers: Named) -> None:
        """Before each piece of a reply. A short reply comes with its headers, and needs no more."""
        if reply not in self._busy and is_stream(header(headers, "content-type")):
            raise self._httpx.ReadError("the client has been closed")

    def release(self, reply: object, headers: Named, was_read: bool) -> None:
        is_reusable = was_read and self._keeps_alive and header(headers, "connection") != "close"
        if self._busy.pop(reply, None) and is_reusable:
            self._idle_on = running_loop() or None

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
