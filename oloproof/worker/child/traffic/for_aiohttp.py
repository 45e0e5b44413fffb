"""Patches aiohttp, which litellm and google-genai use for their async calls."""

from __future__ import annotations

import asyncio
import sys
from http.client import responses
from typing import Any

from oloproof.apis.routes import MANNER
from oloproof.worker.child.traffic.bodies import as_bytes, is_stream
from oloproof.worker.child.traffic.exchange import Exchange
from oloproof.worker.child.traffic.outgoing import is_of_interest
from oloproof.worker.child.traffic.watcher import TrafficWatcher


class _NoConnection:
    """Stands for the protocol that a stream would pause when its buffer fills."""

    connected = True
    _reading_paused = False

    def pause_reading(self, *_: Any, **__: Any) -> None:
        pass

    resume_reading = pause_reading


class _Collector:
    """Stands for the connection to which a request's body is written."""

    def __init__(self) -> None:
        self.written = bytearray()

    async def write(self, piece: bytes, **_: Any) -> None:
        self.written += piece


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

        def __init__(
            self, exchange: Exchange, method: str, url: Any, session: Any, buffer: int
        ) -> None:
            self.method, self.status, self.version = method, exchange.status, aiohttp.HttpVersion11
            self.reason = responses.get(self.status)
            self._url = self._real_url = url
            self._headers = multidict.CIMultiDictProxy(multidict.CIMultiDict(exchange.headers))
            self._raw_headers = tuple(
                (name.encode(), value.encode(errors="surrogateescape"))
                for name, value in exchange.headers
            )
            self._request_info = aiohttp.RequestInfo(url, method, self._headers, url)
            self._cache: dict[str, Any] = {}
            self._traces = self._history = ()
            self._loop, self._session = asyncio.get_running_loop(), None
            self._resolve_charset = getattr(session, "_resolve_charset", None)
            self.content = aiohttp.StreamReader(_NoConnection(), buffer, loop=self._loop)
            self._exchange = exchange
            self._feeding = self._loop.create_task(self._feed(exchange, session))

        def release(self) -> Any:
            self._exchange.close()
            return super().release()

        def close(self) -> None:
            self._exchange.close()
            super().close()

        async def _feed(self, exchange: Exchange, session: Any) -> None:
            async for piece in exchange.replayed_async():
                if session.closed and is_stream(self.headers.get("content-type", "")):
                    self.content.set_exception(aiohttp.ClientConnectionError("Connection closed"))
                    return
                self.content.feed_data(piece)
                await asyncio.sleep(0)
            self.content.feed_eof()

    def record(exchange: Exchange, response: Any) -> None:
        reader = response.content
        if response.history:
            exchange.why_live = "a redirect"
        exchange.answered(response.status, response.headers.items())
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
        is_usable = not (session.closed or session._loop.is_closed())  # If not, `send` says so.
        if not (is_usable and is_of_interest(watcher, method, str(url))):
            return await send(session, method, str_or_url, **options)
        headers = _headers(session, url, options)
        body = await _body(aiohttp, session, headers, options)
        timeout, decodes = options.get("timeout", session.timeout), options.get("auto_decompress")
        limits = session.connector.limit, session.connector.limit_per_host
        has_middleware = options.get("middlewares") or getattr(session, "_middlewares", None)
        manners = [(MANNER, "a middleware")] if has_middleware else []
        exchange = Exchange(
            watcher,
            (method, str(url), [*headers.items(), *manners], body),
            getattr(timeout, "sock_read", None),
            getattr(timeout, "total", timeout),
            min(filter(None, limits), default=0),
            is_decoded=session.auto_decompress if decodes is None else decodes,
        )
        if has_middleware:
            exchange.why_live = "an aiohttp middleware, which may change the request unseen"
        if not await exchange.ask_async():
            return await send(session, method, str_or_url, **options)
        if exchange.status:
            buffer = options.get("read_bufsize") or session._read_bufsize
            return Replayed(exchange, method, url, session, buffer)
        with exchange:
            response = await send(session, method, str_or_url, **options)
        record(exchange, response)
        return response

    aiohttp.ClientSession._request = request


def _headers(session: Any, url: Any, options: dict[str, Any]) -> Any:
    """The request's headers, with those that the library adds only as it sends them."""
    headers = session._prepare_headers(options.get("headers"))
    headers.setdefault("Accept-Encoding", "gzip, deflate")
    if auth := options.get("auth") or session._default_auth:
        headers.setdefault("Authorization", auth.encode())
    cookies = {**session.cookie_jar.filter_cookies(url), **dict(options.get("cookies") or {})}
    for name, cookie in cookies.items():
        headers.add("Cookie", f"{name}={getattr(cookie, 'value', cookie)}")
    return headers


async def _body(aiohttp: Any, session: Any, headers: Any, options: dict[str, Any]) -> bytes:
    """The request's body, whose type is added to `headers`.

    A form or a file can be read only once, so its bytes take its place in `options`.
    """
    if options.get("json") is not None:
        headers.setdefault("Content-Type", "application/json")
        write = getattr(session, "_json_serialize_bytes", None) or session._json_serialize
        return as_bytes(write(options["json"]))
    if (data := options.get("data")) is None:
        return b""
    try:
        payload = aiohttp.get_payload(
            data() if isinstance(data, aiohttp.FormData) else data, disposition=None
        )
    except aiohttp.payload.LookupError:
        payload = aiohttp.FormData(data)()
    await payload.write(collector := _Collector())
    headers.setdefault("Content-Type", payload.content_type)
    body = bytes(collector.written)
    options["data"] = aiohttp.BytesPayload(
        body, headers=payload.headers, content_type=payload.content_type
    )
    return body
