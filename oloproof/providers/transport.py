"""One HTTP exchange. httpx's errors are translated here and nowhere else."""

import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from time import perf_counter
from typing import Any, NamedTuple

import httpx
import trio

from oloproof import __version__
from oloproof.core.canonical import compact
from oloproof.core.records import Failure, Outcome
from oloproof.core.values import ABSENT, parse_json
from oloproof.providers.addresses import host_of
from oloproof.providers.refusals import refusal

MAX_REPLY_BYTES = 32_000_000
_CONNECT_SECONDS = 10
_MOST_IDLE = 1024


class Request(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, str]
    body: Any  # JSON data, or ABSENT.
    timeout_s: float


class Reply(NamedTuple):
    text: str
    data: Any  # ABSENT unless the text is JSON.
    content_type: str


class Broken(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


class Exchange:
    """A request whose reply is read piece by piece. Wait on it only `in_time`, and close it."""

    def __init__(
        self,
        service: str,
        request: Request,
        idle: list[httpx.AsyncClient],
        client: httpx.AsyncClient,
    ) -> None:
        self._service = service
        self._request = request
        self._idle = idle
        self._client: httpx.AsyncClient | None = client
        self._response: httpx.Response | None = None
        self._size = 0

    async def begin(self) -> httpx.Response:
        """Its status and headers. The body comes from `receive` or `whole`."""
        request = self._request
        assert self._client is not None
        headers = httpx.Headers(
            {"content-type": "application/json"} if request.body is not ABSENT else {}
        )
        headers.update(
            {name.encode(): v.encode(errors="replace") for name, v in request.headers.items()}
        )
        content = None if request.body is ABSENT else compact(request.body).encode()
        built = self._client.build_request(
            request.method, request.url, headers=headers, content=content
        )
        self._response = await self._client.send(built, stream=True)
        self._pieces = self._response.aiter_bytes()
        return self._response

    async def receive(self) -> bytes:
        """Empty at the end."""
        data = await anext(self._pieces, b"")
        self._size += len(data)
        if self._size > MAX_REPLY_BYTES:
            cause = f"{self._service} sent a reply of over {MAX_REPLY_BYTES // 1_000_000} MB"
            raise Broken(Failure(cause, hint="Have it return less."))
        return data

    async def whole(self) -> bytes:
        pieces = []
        while data := await self.receive():
            pieces.append(data)
        return b"".join(pieces)

    async def close(self) -> None:
        if (client := self._client) is None:
            return
        self._client = None
        with trio.move_on_after(1, shield=True):
            if self._response is not None and not self._response.is_closed:
                await self._response.aclose()
            if len(self._idle) < _MOST_IDLE:
                self._idle.append(client)
            else:
                await client.aclose()

    @contextmanager
    def in_time(self) -> Iterator[None]:
        """What is inside gets `timeout_s`, and its errors become Broken."""
        try:
            with trio.fail_after(self._request.timeout_s):
                yield
        except (trio.TooSlowError, httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Broken(self._failure(error)) from None

    def _failure(self, error: Exception) -> Failure:
        request = self._request
        host, detail = host_of(request.url), f"{type(error).__name__}: {error}"
        if isinstance(
            error, httpx.InvalidURL | httpx.LocalProtocolError | httpx.UnsupportedProtocol
        ):
            hint = "Check the address, and that no header is given a line break."
            return Failure("the request is not valid HTTP", type(error).__name__, hint)
        if isinstance(error, trio.TooSlowError):
            cause = f"{self._service} timed out after {request.timeout_s:g} s ({host})"
            hint = "Raise `timeout_s` if it needs longer."
            return Failure(cause, hint=hint, timed_out=True, retryable=True, down=True)
        cause = f"{self._service} connection failed ({host})"
        hint = "Check that the service is running and that the address is right."
        slow = isinstance(error, httpx.TimeoutException)
        return Failure(cause, detail, hint, timed_out=slow, retryable=True, down=True)


class Transport:
    """Each call in flight has a client with one connection: a shared pool scans quadratically."""

    def __init__(self, service: str) -> None:
        self._service = service
        self._idle: list[httpx.AsyncClient] = []
        self._tls = httpx.create_ssl_context()

    def exchange(self, request: Request) -> Exchange:
        client = self._idle.pop() if self._idle else new_client(self._tls, connections=1)
        return Exchange(self._service, request, self._idle, client)

    async def send(self, request: Request) -> Outcome:
        """The value is a Reply, if the status was 2xx."""
        exchange = self.exchange(request)
        started = perf_counter()
        try:
            with exchange.in_time():
                outcome = self._read(request, await exchange.begin(), await exchange.whole())
        except Broken as broken:
            outcome = Outcome(failure=broken.failure)
        finally:
            await exchange.close()
        return outcome._replace(latency_ms=round((perf_counter() - started) * 1000, 3))

    async def close(self) -> None:
        with trio.move_on_after(1, shield=True):
            for client in self._idle:
                await client.aclose()

    def _read(self, request: Request, response: httpx.Response, body: bytes) -> Outcome:
        try:
            text = body.decode(response.encoding or "utf-8", errors="replace")
        except (LookupError, UnicodeError):
            return Outcome(
                failure=Failure(f"{self._service} named a charset that is no text encoding")
            )
        text = text.removeprefix("\ufeff")
        reply = Reply(text, parse_json(text), response.headers.get("content-type", ""))
        if response.is_success:
            return Outcome(reply)
        failure = refusal(
            self._service, host_of(request.url), response.status_code, response.headers, text
        )
        return Outcome(failure=failure)


def new_client(verify: ssl.SSLContext | bool, connections: int | None) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        verify=verify,
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx.Limits(max_connections=connections),
        headers={"user-agent": f"oloproof/{__version__}"},
        # A cookie would carry one case's state into the next.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


@asynccontextmanager
async def open_transport(service: str) -> AsyncIterator[Transport]:
    """`service` is what messages call the other end."""
    transport = Transport(service)
    try:
        yield transport
    finally:
        await transport.close()
