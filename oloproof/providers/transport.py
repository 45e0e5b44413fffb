"""One HTTP exchange. httpx's errors are translated here and nowhere else."""

import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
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


class Request(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, str]
    body: Any  # JSON data, bytes that are sent as they are, or ABSENT.
    timeout_s: float  # For the whole reply, or for each piece that is awaited.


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
        network: Network,
    ) -> None:
        self._network = network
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
        content = None if request.body is ABSENT else request.body
        if request.body is not ABSENT and not isinstance(content, bytes):
            content = compact(content).encode()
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


def _certificate_trouble(error: BaseException | None) -> str:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return "" if error is None else str(error.verify_message).rstrip(".")


class Transport:
    """Each call in flight has a client with one connection: a shared pool scans quadratically."""

    def __init__(self, service: str, environ: Mapping[str, str]) -> None:
        self._service = service
        self._network = Network(environ)
        self._idle: defaultdict[tuple[bool, str | None], list[httpx.AsyncClient]] = defaultdict(
            list
        )

    def exchange(self, request: Request) -> Exchange:
        idle = self._idle[route := self.route_to(request.url)]
        client = idle.pop() if idle else self._client(*route)
        return Exchange(self._service, request, idle, client, self._network)

    def route_to(self, url: str) -> tuple[bool, str | None]:
        """Whether TLS is needed, and the proxy. Raises if a variable for either is wrong."""
        try:
            proxy = self._network.proxy_for(urlsplit(url))
        except ValueError:  # httpx will say what is wrong with the address.
            proxy = None
        is_secure = any(each.lower().startswith("https:") for each in (url, proxy or ""))
        return is_secure and bool(self._network.tls), proxy

    async def send(self, request: Request) -> Outcome:
        """The value is a Reply if the status was 2xx, and otherwise the status, if one came."""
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
            for client in chain.from_iterable(self._idle.values()):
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
        return Outcome(response.status_code, failure)

    def _client(self, is_secure: bool, proxy: str | None) -> httpx.AsyncClient:
        tls = self._network.tls if is_secure else _NO_AUTHORITIES
        proxy_tls = tls if (proxy or "").startswith("https:") else None
        return httpx.AsyncClient(
            verify=tls,
            proxy=httpx.Proxy(proxy, ssl_context=proxy_tls) if proxy else None,
            trust_env=False,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=1),
            headers={"user-agent": f"oloproof/{__version__}"},
            # A cookie would carry one case's state into the next.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )


@asynccontextmanager
async def open_transport(service: str, environ: Mapping[str, str]) -> AsyncIterator[Transport]:
    """`service` is what messages call the other end."""
    transport = Transport(service, environ)
    try:
        yield transport
    finally:
        await transport.close()
