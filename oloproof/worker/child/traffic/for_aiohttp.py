"""Patches aiohttp, which litellm and google-genai use for their async calls."""

from __future__ import annotations

import asyncio
import sys
from http.client import responses
from typing import Any
from urllib.parse import urlencode

from oloproof.worker.child.traffic.bodies import as_bytes
from oloproof.worker.child.traffic.exchange import Exchange, is_of_interest
from oloproof.worker.child.traffic.watcher import TrafficWatcher


class _NoConnection:
    """Stands for the protocol that a stream would pause when its buffer fills."""

    connected = True
    _reading_paused = False

    def pause_reading(self, *_: Any, **__: Any) -> None:
        pass

    resume_reading = pause_reading


def install(aiohttp: Any, watcher: TrafficWatcher) -> None:
    send, multidict = aiohttp.ClientSession._request, sys.modules["multidict"]
    recording: dict[int, Exchange] = {}  # By the id of a reader, which has no room for it.

    class Recorder(aiohttp.StreamReader):  # type: ignore[misc]
        __slots__ = ()

        def feed_data(self, data: bytes, *more: Any) -> Any:
            if exchange := recording.get(id(self)):
                exchange.receive(data)
            return super().feed_data(data, *more)

        def feed_eof(self) -> None:
            if exchange := recording.pop(id(self), None):
                exchange.close(ended=True)
            super().feed_eof()

        def set_exception(self, error: BaseException, *more: Any) -> None:
            """The library also calls this when the application closes the reply early."""
            if exchange := recording.pop(id(self), None):
                exchange.close(None if type(error) is aiohttp.ClientConnectionError else error)
            super().set_exception(error, *more)

    class Replayed(aiohttp.ClientResponse):  # type: ignore[misc]
        """A subclass, since google-genai checks the type."""

        def __init__(self, exchange: Exchange, method: str, url: Any, session: Any) -> None:
            self.method, self.status, self.version = method, exchange.status, aiohttp.HttpVersion11
            self.reason = responses.get(self.status)
            self._url = self._real_url = url
            self._headers = multidict.CIMultiDictProxy(multidict.CIMultiDict(exchange.headers))
            self._raw_headers = tuple((n.encode(), v.encode()) for n, v in exchange.headers)
            self._request_info = aiohttp.RequestInfo(url, method, self._headers, url)
            self._cache: dict[str, Any] = {}
            self._traces = self._history = ()
            self._loop, self._session = asyncio.get_running_loop(), None
            self._resolve_charset = getattr(session, "_resolve_charset", None)
            self.content = aiohttp.StreamReader(_NoConnection(), 2**24, loop=self._loop)
            self._feeding = self._loop.create_task(self._feed(exchange))

        async def _feed(self, exchange: Exchange) -> None:
            async for piece in exchange.replayed_async():
                self.content.feed_data(piece)
                await asyncio.sleep(0)
            self.content.feed_eof()

    def record(exchange: Exchange, response: Any, is_decoded: bool) -> None:
        reader = response.content
        exchange.answered(response.status, response.headers.items(), is_decoded)
        exchange.receive(response._body or b"".join(getattr(reader, "_buffer", ())))
        if reader.is_eof() or reader.exception():
            exchange.close(reader.exception(), ended=reader.is_eof())
        else:
            reader.__class__, recording[id(reader)] = Recorder, exchange

    async def request(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        try:
            url = session._build_url(str_or_url)
        except ValueError:
            return await send(session, method, str_or_url, **options)
        if options.get("params"):
            url = url.update_query(options["params"])
        if (
            not is_of_interest(watcher, method, str(url))
            or (body := _body(session, options)) is None
        ):
            return await send(session, method, str_or_url, **options)
        headers = session._prepare_headers(options.get("headers")).items()
        timeout = options.get("timeout", session.timeout)
        limits = getattr(timeout, "sock_read", None), getattr(timeout, "total", timeout)
        exchange = Exchange(watcher, (method, str(url), headers, body), *limits)
        if not await exchange.ask_async():
            return await send(session, method, str_or_url, **options)
        if exchange.status:
            return Replayed(exchange, method, url, session)
        with exchange:
            response = await send(session, method, str_or_url, **options)
        decodes = options.get("auto_decompress")
        record(exchange, response, session.auto_decompress if decodes is None else decodes)
        return response

    aiohttp.ClientSession._request = request


def _body(session: Any, options: dict[str, Any]) -> bytes | None:
    if options.get("json") is not None:
        return as_bytes(session._json_serialize(options["json"]))
    data = options.get("data")
    if isinstance(data, dict) and all(isinstance(value, (str, int)) for value in data.values()):
        return urlencode(data).encode()
    return as_bytes(data)
