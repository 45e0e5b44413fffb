"""Patches the transports of httpx or httpx2, on which most SDKs are built."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from oloproof.worker.child.traffic.exchange import Exchange, is_of_interest
from oloproof.worker.child.traffic.watcher import TrafficWatcher


def install(httpx: Any, watcher: TrafficWatcher) -> None:
    send = httpx.HTTPTransport.handle_request
    send_async = httpx.AsyncHTTPTransport.handle_async_request

    class Body(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        """A live reply that is recorded as it is read, or a stored one if there is no `live`."""

        def __init__(self, exchange: Exchange, live: Any = None) -> None:
            self._exchange, self._live = exchange, live

        def __iter__(self) -> Iterator[bytes]:
            exchange = self._exchange
            return exchange.replayed() if self._live is None else exchange.recorded(self._live)

        def __aiter__(self) -> AsyncIterator[bytes]:
            return self._exchange.replayed_async() if self._live is None else self._recorded()

        def close(self) -> None:
            self._exchange.close()
            if self._live is not None:
                self._live.close()

        async def aclose(self) -> None:
            self._exchange.close()
            if self._live is not None:
                await self._live.aclose()

        async def _recorded(self) -> AsyncIterator[bytes]:
            try:
                async for piece in self._live:
                    self._exchange.receive(piece)
                    yield piece
            except Exception as error:
                self._exchange.close(error)
                raise
            self._exchange.close(ended=True)

    def exchange_of(request: Any, url: str, body: bytes) -> Exchange:
        asked = (request.method, url, request.headers.raw, body)
        return Exchange(watcher, asked, request.extensions.get("timeout", {}).get("read"))

    def replay(exchange: Exchange) -> Any:
        headers = [(n.encode("latin-1"), v.encode("latin-1")) for n, v in exchange.headers]
        return httpx.Response(exchange.status, headers=headers, stream=Body(exchange))

    def record(exchange: Exchange, response: Any) -> Any:
        exchange.answered(response.status_code, response.headers.raw)
        response.stream = Body(exchange, response.stream)
        return response

    def handle_request(transport: Any, request: Any) -> Any:
        if not is_of_interest(watcher, request.method, url := str(request.url)):
            return send(transport, request)
        if not (exchange := exchange_of(request, url, request.read())).ask():
            return send(transport, request)
        if exchange.status:
            return replay(exchange)
        with exchange:
            return record(exchange, send(transport, request))

    async def handle_async_request(transport: Any, request: Any) -> Any:
        if not is_of_interest(watcher, request.method, url := str(request.url)):
            return await send_async(transport, request)
        if not await (exchange := exchange_of(request, url, await request.aread())).ask_async():
            return await send_async(transport, request)
        if exchange.status:
            return replay(exchange)
        with exchange:
            return record(exchange, await send_async(transport, request))

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request
