"""Patches the transports of httpx or httpx2, on which most SDKs are built."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from oloproof.worker.child.traffic.connections import Connections
from oloproof.worker.child.traffic.exchange import Exchange
from oloproof.worker.child.traffic.loops import pause
from oloproof.worker.child.traffic.outgoing import is_of_interest
from oloproof.worker.child.traffic.watcher import TrafficWatcher

_CONNECTIONS = "_oloproof_connections"


def install(httpx: Any, watcher: TrafficWatcher) -> None:
    send = httpx.HTTPTransport.handle_request
    send_async = httpx.AsyncHTTPTransport.handle_async_request

    class Recorded(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        """The body of a live reply, which is recorded as it is read."""

        def __init__(self, exchange: Exchange, live: Any) -> None:
            self._exchange, self._live = exchange, live

        def __iter__(self) -> Iterator[bytes]:
            return self._exchange.recorded(self._live)

        async def __aiter__(self) -> AsyncIterator[bytes]:
            try:
                async for piece in self._live:
                    self._exchange.receive(piece)
                    yield piece
            except Exception as error:
                self._exchange.close(error)
                raise
            self._exchange.close(ended=True)

        def close(self) -> None:
            self._exchange.close()
            self._live.close()

        async def aclose(self) -> None:
            self._exchange.close()
            await self._live.aclose()

    class Replayed(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        """The body of a stored reply."""

        def __init__(self, exchange: Exchange, connections: Connections) -> None:
            self._exchange, self._connections = exchange, connections
            self._place = connections.take()

        def __iter__(self) -> Iterator[bytes]:
            was_read = False
            try:
                for piece in self._exchange.replayed():
                    self._connections.read(self._place, self._exchange.headers)
                    yield piece
                was_read = True
            finally:
                self.close(was_read)

        async def __aiter__(self) -> AsyncIterator[bytes]:
            was_read = False
            try:
                async for piece in self._exchange.replayed_async():
                    self._connections.read(self._place, self._exchange.headers)
                    yield piece
                was_read = True
            finally:
                self.close(was_read)

        def close(self, was_read: bool = False) -> None:
            self._exchange.close()
            is_reusable = was_read and not self._exchange.closes_connection
            self._connections.release(self._place, is_reusable)

        async def aclose(self) -> None:
            self.close()

    def connections_of(transport: Any) -> Connections:
        if not hasattr(transport, _CONNECTIONS):
            vars(transport).setdefault(_CONNECTIONS, Connections(httpx, transport))
        connections: Connections = getattr(transport, _CONNECTIONS)
        return connections

    def exchange_of(request: Any, url: str, body: bytes, connections: Connections) -> Exchange:
        asked = (request.method, url, request.headers.raw, body)
        return Exchange(watcher, asked, _timeout(request, "read"), None, connections.limit)

    def replay(exchange: Exchange, connections: Connections) -> Any:
        headers = [(n.encode("latin-1"), v.encode("latin-1")) for n, v in exchange.headers]
        body = Replayed(exchange, connections)
        return httpx.Response(exchange.status, headers=headers, stream=body)

    def record(exchange: Exchange, response: Any) -> Any:
        headers = response.headers.raw
        if response.extensions.get("http_version") == b"HTTP/1.0":  # It implies this header.
            headers.append((b"connection", b"close"))
        exchange.answered(response.status_code, headers)
        response.stream = Recorded(exchange, response.stream)
        return response

    def handle_request(transport: Any, request: Any) -> Any:
        if not is_of_interest(watcher, request.method, url := str(request.url)):
            return send(transport, request)
        for seconds in (connections := connections_of(transport)).waits(_timeout(request, "pool")):
            time.sleep(seconds)
        if not (exchange := exchange_of(request, url, request.read(), connections)).ask():
            return send(transport, request)
        if exchange.status:
            return replay(exchange, connections)
        with exchange:
            return record(exchange, send(transport, request))

    async def handle_async_request(transport: Any, request: Any) -> Any:
        if not is_of_interest(watcher, request.method, url := str(request.url)):
            return await send_async(transport, request)
        for seconds in (connections := connections_of(transport)).waits(_timeout(request, "pool")):
            await pause(seconds)
        exchange = exchange_of(request, url, await request.aread(), connections)
        if not await exchange.ask_async():
            return await send_async(transport, request)
        if exchange.status:
            return replay(exchange, connections)
        with exchange:
            return record(exchange, await send_async(transport, request))

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request


def _timeout(request: Any, name: str) -> Any:
    return request.extensions.get("timeout", {}).get(name)
