"""One HTTP exchange. httpx's errors are translated here and nowhere else."""

import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from itertools import chain
from time import perf_counter
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
import trio
from socksio import SOCKSError

from oloproof import __version__
from oloproof.core.canonical import compact
from oloproof.core.records import Failure, Outcome
from oloproof.core.values import ABSENT, parse_json
from oloproof.providers.addresses import host_of
from oloproof.providers.network import Network
from oloproof.providers.refusals import refusal

MAX_REPLY_BYTES = 32_000_000
_CONNECT_SECONDS = 10
_MOST_IDLE = 1024
_NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # For plain HTTP. Loading them is slow.
_HEADERS = {
    "accept": "*/*",
    "accept-encoding": "gzip, deflate",
    "user-agent": f"oloproof/{__version__}",
}

Connection = httpx.AsyncHTTPTransport
"""No httpx client is put over it. A client's cookies would carry one case's state into the next."""


class Request(NamedTuple):
    """An HTTP request that oloproof makes."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: Any  # JSON data, bytes that are sent as they are, or ABSENT.
    timeout_s: float  # For the whole reply, or for each piece that is awaited.


class Reply(NamedTuple):
    """The body of a successful reply."""

    text: str
    data: Any  # ABSENT unless the text is JSON.
    content_type: str


class Broken(Exception):
    """Raised when an exchange fails. It carries the failure."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


class Exchange:
    """A request whose reply is read piece by piece. Wait on it only `in_time`, and close it."""

    def __init__(
        self,
        service: str,
        request: Request,
        idle: list[Connection],
        connection: Connection,
        network: Network,
    ) -> None:
        self._network = network
        self._service = service
        self._request = request
        self._idle = idle
        self._connection: Connection | None = connection
        self._response: httpx.Response | None = None
        self._size = 0

    async def begin(self) -> httpx.Response:
        """Its status and headers. The body comes from `receive` or `whole`."""
        assert self._connection is not None
        self._response = await self._connection.handle_async_request(_as_sent(self._request))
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
        if (connection := self._connection) is None:
            return
        self._connection = None
        with trio.move_on_after(1, shield=True):
            if self._response is not None and not self._response.is_closed:
                await self._response.aclose()
            if len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            else:
                await connection.aclose()

    @contextmanager
    def in_time(self) -> Iterator[None]:
        """What is inside gets `timeout_s`, and its errors become Broken."""
        try:
            with trio.fail_after(self._request.timeout_s):
                yield
        except (
            trio.TooSlowError,
            httpx.HTTPError,
            httpx.InvalidURL,
            UnicodeError,
            ssl.SSLError,
            SOCKSError,
        ) as error:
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
        if untrusted := _certificate_trouble(error):
            cause = f"the certificate of {host} was not accepted: {untrusted}"
            return Failure(cause, detail, self._network.trust_advice(), fatal=True)
        cause = f"{self._service} connection failed ({host})"
        hint = "Check that the service is running and that the address is right."
        if proxy := self._network.proxy_for(urlsplit(request.url)):
            hint = f"It went through the proxy at {host_of(proxy)}. Check that, and the address."
        slow = isinstance(error, httpx.TimeoutException)
        return Failure(cause, detail, hint, timed_out=slow, retryable=True, down=True)


def _as_sent(request: Request) -> httpx.Request:
    headers, content = httpx.Headers(_HEADERS), None
    if request.body is not ABSENT:
        headers["content-type"] = "application/json"
        content = (
            request.body if isinstance(request.body, bytes) else compact(request.body).encode()
        )
    if request.headers:
        headers.update({n.encode(): v.encode(errors="replace") for n, v in request.headers.items()})
    limits = {"timeout": {"connect": _CONNECT_SECONDS}}
    sent = httpx.Request(
        request.method, request.url, headers=headers, content=content, extensions=limits
    )
    if sent.url.userinfo:
        return next(httpx.BasicAuth(sent.url.username, sent.url.password).auth_flow(sent))
    return sent


def _certificate_trouble(error: BaseException | None) -> str:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return "" if error is None else str(error.verify_message).rstrip(".")


class Transport:
    """Makes HTTP requests to one service.

    Each call in flight has a pool of one connection, since a shared pool scans quadratically.
    """

    def __init__(self, service: str, environ: Mapping[str, str]) -> None:
        self._service = service
        self._network = Network(environ)
        self._idle: defaultdict[tuple[bool, str | None], list[Connection]] = defaultdict(list)

    def warm_up(self) -> None:
        """Import what the first connection needs, which would otherwise hold up every call."""
        self._idle[False, None].append(self._connect(False, None))

    def exchange(self, request: Request) -> Exchange:
        idle = self._idle[route := self.route_to(request.url)]
        connection = idle.pop() if idle else self._connect(*route)
        return Exchange(self._service, request, idle, connection, self._network)

    def route_to(self, url: str) -> tuple[bool, str | None]:
        """Whether TLS is needed, and the proxy. Raises if a variable for either is wrong."""
        try:
            proxy = self._network.proxy_for(urlsplit(url))
        except ValueError:  # httpx will say what is wrong with the address.
            proxy = None
        is_secure = any(each.lower().startswith("https:") for each in (url, proxy or ""))
        return is_secure and bool(self._network.tls), proxy

    async def send(self, request: Request) -> Outcome:
        """Make a request.

        The value is a Reply if the status was 2xx, and otherwise the status, if one came.
        """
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
            for connection in chain.from_iterable(self._idle.values()):
                await connection.aclose()

    def _read(self, request: Request, response: httpx.Response, body: bytes) -> Outcome:
        try:
            text = body.decode(response.encoding or "utf-8", errors="replace")
        except (LookupError, UnicodeError):
            return Outcome(
                failure=Failure(f"{self._service} named a charset that is not a text encoding")
            )
        text = text.removeprefix("\ufeff")
        reply = Reply(text, parse_json(text), response.headers.get("content-type", ""))
        if response.is_success:
            return Outcome(reply)
        failure = refusal(
            self._service, host_of(request.url), response.status_code, response.headers, text
        )
        return Outcome(response.status_code, failure)

    def _connect(self, is_secure: bool, proxy: str | None) -> Connection:
        tls = self._network.tls if is_secure else _NO_AUTHORITIES
        proxy_tls = tls if (proxy or "").startswith("https:") else None
        return Connection(
            verify=tls,
            proxy=httpx.Proxy(proxy, ssl_context=proxy_tls) if proxy else None,
            trust_env=False,
            limits=httpx.Limits(max_connections=1),
        )


@asynccontextmanager
async def open_transport(service: str, environ: Mapping[str, str]) -> AsyncIterator[Transport]:
    """`service` is what messages call the other end."""
    transport = Transport(service, environ)
    try:
        yield transport
    finally:
        await transport.close()
