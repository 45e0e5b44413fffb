"""A loopback address for one run of a program, through which its model calls are observed."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from time import perf_counter

import h11
import trio

from oloproof.core.calls import Patience, Reply, as_bytes, from_bytes
from oloproof.core.canonical import compact
from oloproof.core.values import ABSENT
from oloproof.providers.transport import Broken, Request, Transport
from oloproof.worker.calls.addresses import base_urls, destination, origin_of, redirected
from oloproof.worker.calls.credentials import Headers
from oloproof.worker.calls.observer import WITHDRAWN, Observer, Received, SentHeaders
from oloproof.worker.calls.turns import Turn

_NOT_FORWARDED = (
    *("host", "connection", "keep-alive", "expect", "upgrade"),
    *("content-length", "transfer-encoding", "accept-encoding"),
)

_CONNECTION_ERRORS = (h11.ProtocolError, trio.BrokenResourceError, Broken)

_Asked = tuple[str, str, SentHeaders, bytes]


class _Caller:
    """One connection from the program."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream = stream
        self._http = h11.Connection(h11.SERVER)

    async def request(self) -> _Asked | None:
        """The method, the target, the headers and the body. None once the program has left."""
        if self._http.our_state is h11.DONE:
            self._http.start_next_cycle()
        head, body = None, bytearray()
        while not isinstance(event := self._http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                if self._http.they_are_waiting_for_100_continue:
                    await self._send(h11.InformationalResponse(status_code=100, headers=[]))
                self._http.receive_data(await self._stream.receive_some())
            elif isinstance(event, h11.Request):
                head = event
            elif isinstance(event, h11.Data):
                body += event.data
            else:
                return None
        assert head is not None
        named = ((name.decode(), value.decode("latin-1")) for name, value in head.headers)
        headers = tuple((name, value) for name, value in named if name not in _NOT_FORWARDED)
        return head.method.decode(), head.target.decode(), headers, bytes(body)

    async def while_it_waits(self, answer: Callable[[], Awaitable[None]]) -> bool:
        """Run `answer` until the program hangs up. True if the connection can be used again."""

        async def watch() -> None:
            with suppress(trio.BrokenResourceError):
                while data := await self._stream.receive_some():
                    self._http.receive_data(data)
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            with suppress(*_CONNECTION_ERRORS):
                await answer()
            nursery.cancel_scope.cancel()
        return self._http.our_state is h11.DONE

    async def begin(self, status: int, headers: Headers) -> None:
        dropped = (*_NOT_FORWARDED, "content-encoding")
        kept = [(n.encode(), v.encode("latin-1")) for n, v in headers if n.lower() not in dropped]
        await self._send(h11.Response(status_code=status, headers=kept))

    async def write(self, piece: bytes) -> None:
        await self._send(h11.Data(data=piece))

    async def end(self) -> None:
        await self._send(h11.EndOfMessage())

    async def refuse(self, status: int, message: str) -> None:
        await self.begin(status, [("content-type", "application/json")])
        await self.write(compact({"error": {"message": f"oloproof: {message}"}}).encode())
        await self.end()

    async def _send(self, event: h11.Event) -> None:
        await self._stream.send_all(self._http.send(event) or b"")


class Loopback:
    """A local proxy for a program's model calls.

    It forwards only to the addresses that the program's own variables had.
    """

    def __init__(self, observer: Observer, environ: Mapping[str, str]) -> None:
        self._observer = observer
        self._environ = environ
        self._transport = Transport("the model", environ)
        self._transport.warm_up()  # A pause here would shorten the silences that show a timeout.

    async def aclose(self) -> None:
        await self._transport.close()

    @asynccontextmanager
    async def serving(self, turn: Callable[[], Turn]) -> AsyncIterator[dict[str, str]]:
        """Gives the variables to set. It adds no credential, so each caller brings its own."""
        async with AsyncExitStack() as listeners, trio.open_nursery() as nursery:
            ports = {}
            for origin in set(map(origin_of, base_urls(self._environ).values())):
                [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
                await listeners.enter_async_context(listener)
                ports[origin] = listener.socket.getsockname()[1]
                serve = partial(self._serve, turn, origin)
                nursery.start_soon(trio.serve_listeners, serve, [listener])
            yield redirected(ports, self._environ)
            nursery.cancel_scope.cancel()

    async def _serve(
        self, turn: Callable[[], Turn], origin: str, stream: trio.SocketStream
    ) -> None:
        caller = _Caller(stream)
        with suppress(*_CONNECTION_ERRORS):
            while asked := await caller.request():
                method, target, headers, body = asked
                if url := destination(origin, target):
                    (now := turn()).begun += 1
                    answer = partial(self._answer, caller, now, (method, url, headers, body))
                    try:
                        if not await caller.while_it_waits(answer):
                            return
                    finally:
                        now.ended += 1
                else:
                    await caller.refuse(404, "this address forwards only to the program's models")

    async def _answer(self, caller: _Caller, turn: Turn, asked: _Asked) -> None:
        (method, url, headers, body), tape = asked, turn.tape
        started = perf_counter()
        request = self._observer.request(method, url, headers, from_bytes(body))
        if request is None:
            await self._forward(caller, asked, _Recording(lambda _: None))
            await caller.end()
            return
        # The official SDKs name their own timeout, in seconds.
        limit = next((v for n, v in headers if n == "x-stainless-timeout" and v.isdigit()), None)
        # A program's own timers cannot be seen, so each of its replays takes the real call's time.
        patience = Patience(int(limit) * 1000 if limit else None, deadline_ms=0)
        number = tape.open(request._replace(at_import=turn.at_start), patience)
        call, recording, is_whole = turn.open(number), None, False
        try:
            ruling, heard = await tape.ruling(number), partial(turn.hear, call)
            if ruling.refusal:
                is_whole = True
                await caller.refuse(400, ruling.refusal)
                return
            if ruling.reply:
                await _replay(caller, ruling.reply, started if ruling.paced else None, heard)
            else:
                await self._forward(caller, asked, recording := _Recording(heard))
            is_whole = True
        finally:
            timeout = "" if is_whole else turn.timeout(call)
            turn.close(call)
            if recording is not None:
                recording.error = recording.error or timeout
                tape.finish(number, self._observer.reply(request, recording.received()))
            elif timeout:
                tape.time_out(number, timeout)
        await caller.end()

    async def _forward(self, caller: _Caller, asked: _Asked, recording: "_Recording") -> None:
        """A failure is passed on by dropping the connection, as the program would have seen it."""
        method, url, headers, body = asked
        exchange = self._transport.exchange(
            Request(method, url, dict(headers), body or ABSENT, math.inf)
        )
        try:
            with exchange.in_time():
                response = await exchange.begin()
                given = [(n.decode(), v.decode("latin-1")) for n, v in response.headers.raw]
                recording.begin(response.status_code, given)
                await caller.begin(response.status_code, given)
                while piece := await exchange.receive():
                    recording.add(piece)
                    await caller.write(piece)
                recording.ended = True
        except Broken as broken:
            recording.error = broken.failure.cause
            raise
        finally:
            with trio.CancelScope(shield=True):
                await exchange.close()


class _Recording:
    def __init__(self, heard: Callable[[bytes], None]) -> None:
        self._heard = heard
        self._started = perf_counter()
        self._head = Received()
        self._body = bytearray()
        self._marks: list[list[float]] = []
        self.ended = False
        self.error = ""

    def begin(self, status: int, headers: Headers) -> None:
        self._head = Received(status, headers)
        self.add(b"")

    def add(self, piece: bytes) -> None:
        self._heard(piece)
        self._body += piece
        self._marks.append([round((perf_counter() - self._started) * 1000, 1), len(self._body)])

    def received(self) -> Received:
        body, marks = from_bytes(bytes(self._body)), self._marks or WITHDRAWN.marks
        return self._head._replace(body=body, marks=marks, ended=self.ended, error=self.error)


async def _replay(
    caller: _Caller, reply: Reply, started: float | None, heard: Callable[[bytes], None]
) -> None:
    """If it has a time at which it `started`, each piece waits as long as the real one did."""
    body, start = as_bytes(reply.body), None
    for due, end in reply.marks:
        if started is not None:
            await trio.sleep(max(0, started + due / 1000 - perf_counter()))
        heard(piece := body[start or 0 : int(end)])
        if start is None:
            await caller.begin(reply.status, reply.headers)
        elif piece:
            await caller.write(piece)
        start = int(end)
