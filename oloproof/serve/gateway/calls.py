"""One request to one model, with its reply in OpenAI's shape whatever the provider speaks."""

from collections.abc import Mapping
from contextlib import suppress
from time import perf_counter
from typing import Any

import trio

from oloproof.apis.events import DONE, Event, Events, encoded
from oloproof.apis.openai_chat import ChatReading
from oloproof.core.canonical import compact
from oloproof.core.live import Route
from oloproof.core.records import Usage
from oloproof.core.values import as_text, parse_json
from oloproof.live.tally import Served
from oloproof.providers.endpoint import Endpoint
from oloproof.providers.refusals import error_message
from oloproof.providers.transport import Broken, Exchange, Request, Transport
from oloproof.providers.wire import Sampling
from oloproof.serve.gateway.answers import says_something
from oloproof.serve.gateway.chat import Chat
from oloproof.serve.gateway.from_anthropic import AnthropicStream, from_anthropic
from oloproof.serve.gateway.to_anthropic import to_anthropic
from oloproof.serve.messages import Refusal
from oloproof.serve.settings import Settings

_PASSED_ON = ("retry-after", "retry-after-ms", "x-should-retry")
_LAST_BYTES_SECONDS = 0.25
_LONGEST_QUOTE = 1000


class Provider:
    def __init__(self, endpoint: Endpoint, transport: Transport) -> None:
        self.translated = endpoint.options.provider == "anthropic"
        self.timeout_s: float = endpoint.options.timeout_s
        self.gives_usage = not self.translated  # In a stream, when `stream_options` asks for it.
        self._endpoint = endpoint
        self._transport = transport
        self._url, self._key = endpoint.url(), endpoint.key()

    def exchange(self, chat: Chat, model: str, with_usage: bool) -> Exchange:
        body: dict[str, Any] = (
            to_anthropic(chat.body, model) if self.translated else chat.body | {"model": model}
        )
        if with_usage:
            body["stream_options"] = (body.get("stream_options") or {}) | {"include_usage": True}
        sampling = Sampling(model, body.get("temperature", body.get("top_p")), None)
        headers = self._endpoint.adapter.headers(self._key, sampling)
        return self._transport.exchange(Request("POST", self._url, headers, body, self.timeout_s))


class _Failed(Exception):
    """The provider's own error: its status, and what it said."""


class Call:
    """`begin` fetches the whole reply or a stream's first chunk, and `more` the rest.

    Neither raises: a failure sets `failed`, and becomes the bytes that tell the client of it.
    A failure is not retried, since the client does that.
    """

    def __init__(
        self, provider: Provider, route: Route, chat: Chat, settings: Settings, measured: bool
    ) -> None:
        self.route = route
        self._provider = provider
        self._chat = chat
        self._settings = settings
        self.timeout_s = provider.timeout_s
        priced = measured and settings.price(route) is not None
        self._asks_usage = (
            priced and chat.streamed and not chat.wants_usage and provider.gives_usage
        )
        self._exchange: Exchange | None = None
        self._events, self._translator = Events(), AnthropicStream()
        self._started = self._heard = perf_counter()
        self._latency_ms: float | None = None
        self.status = 200
        self.headers: dict[str, str] = {}
        self.first = b""
        self.streaming = self.failed = self._spoke = False
        self.transcript = ChatReading()

    @property
    def answered(self) -> bool:
        return self._latency_ms is not None

    def served(self) -> Served:
        if not self.answered:
            return Served(self.failed)
        tokens = self.transcript.input_tokens, self.transcript.output_tokens
        usage = Usage(self._settings.priced_as(self.route), *tokens)
        return Served(False, self._latency_ms, self._settings.suite.pricing.cost([usage]))

    @property
    def ended(self) -> bool:
        return self.answered or self.failed

    @property
    def silent_for(self) -> float:
        return perf_counter() - self._heard

    async def begin(self, *, until_it_speaks: bool = False) -> None:
        """A stream may open with a chunk that says nothing. `until_it_speaks` holds that back."""
        try:
            try:
                await self._open(until_it_speaks)
            except _Failed as error:
                if not (self._asks_usage and error.args[0] in (400, 422)):
                    raise
                # It may be the gateway's own `stream_options` that this provider refuses.
                self._asks_usage = False
                await self.close()
                await self._open(until_it_speaks)
                self._provider.gives_usage = False
        except (Refusal, Broken, _Failed) as error:
            self.status, document = self._fail(error)
            self.first = compact(document).encode()

    async def more(self) -> bytes:
        """Empty at the end."""
        try:
            while self._exchange and self.streaming and not self.ended:
                with self._exchange.in_time():
                    data = await self._exchange.receive()
                if piece := self._relayed(data):
                    return piece
        except (Broken, _Failed) as error:
            return encoded(self._fail(error)[1])
        return b""

    async def close(self) -> None:
        if self._exchange is None:
            return
        try:
            if self.streaming and self.answered:  # Read to its end, the connection can be reused.
                with (
                    suppress(Broken),
                    trio.move_on_after(_LAST_BYTES_SECONDS),
                    self._exchange.in_time(),
                ):
                    await self._exchange.whole()
        finally:
            await self._exchange.close()

    async def _open(self, until_it_speaks: bool) -> None:
        exchange = self._provider.exchange(self._chat, self.route.model, self._asks_usage)
        self._exchange = exchange
        with exchange.in_time():
            response = await exchange.begin()
            kind = response.headers.get("content-type", "")
            if not (self._chat.streamed and response.is_success and "json" not in kind):
                return self._take_whole(
                    response.status_code, response.headers, await exchange.whole()
                )
            while not self.first or (until_it_speaks and not (self._spoke or self.answered)):
                self.first += self._relayed(await exchange.receive())
        self.streaming = True
        return None

    def _take_whole(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        data = parse_json(text := body.decode("utf-8-sig", errors="replace"), lenient=True)
        data = data if isinstance(data, dict) else {}
        if status >= 300 or data.get("error"):
            self.headers = {n: headers[n] for n in _PASSED_ON if headers.get(n, "\xff").isascii()}
            words = self._settings.suite.workspace.secrets.mask(text.strip())[:_LONGEST_QUOTE]
            said = data or f"answered HTTP {status}: {words}".removesuffix(": ")
            raise _Failed(status if status >= 400 else 502, said)
        if self._provider.translated:
            data = from_anthropic(data)
            body = compact(data).encode()
        if self._chat.streamed or not (data.get("choices") and isinstance(data["choices"], list)):
            raise _Failed(502, f"sent no chat {'stream' if self._chat.streamed else 'reply'}")
        self.transcript.add(data)
        self.first = body
        self._finish()

    def _relayed(self, data: bytes) -> bytes:
        """What the client gets for these bytes. Before the first chunk, a failure is raised."""
        pieces: list[bytes] = []
        try:
            for event in self._events.feed(data):
                if not self.answered:
                    pieces += self._pieces(event, begun=bool(self.first or pieces))
            if not data and not self.answered:
                if not self.transcript.finished:
                    raise _Failed(502, "ended its stream early")
                pieces += self._end(begun=True)
        except _Failed as error:
            if not self.streaming:
                raise
            pieces.append(encoded(self._fail(error)[1]))
        return b"".join(pieces)

    def _pieces(self, event: Event, begun: bool) -> list[bytes]:
        if event.data is None:
            return [event.raw] * begun
        if event.data == "[DONE]":
            return self._end(begun)
        if not isinstance(data := parse_json(event.data, lenient=True), dict):
            raise _Failed(502, "sent a chunk that is not a JSON object")
        if data.get("error"):
            raise _Failed(502, data)
        translated, pieces = self._provider.translated, []
        unasked = (translated or self._asks_usage) and not self._chat.wants_usage
        for chunk in self._translator.chunks(data) if translated else [data]:
            self.transcript.add(chunk)
            if says_something(chunk):
                self._spoke, self._heard = True, perf_counter()
            if chunk.get("choices") or not (unasked and "usage" in chunk):
                pieces.append(encoded(chunk) if translated else event.raw)
        return pieces + self._end(begun) if self._translator.done else pieces

    def _end(self, begun: bool) -> list[bytes]:
        if not begun:
            raise _Failed(502, "sent an empty stream")
        self._finish()
        return [DONE]

    def _finish(self) -> None:
        self._latency_ms = (perf_counter() - self._started) * 1000

    def _fail(self, error: Exception) -> tuple[int, dict[str, Any]]:
        """A provider's own error keeps its fields, but never the key that it may quote."""
        self.failed, name = True, self.route.provider
        if isinstance(error, Broken):
            failure = error.failure
            status, code = (
                (504, "provider_timeout") if failure.timed_out else (502, "provider_error")
            )
            error = Refusal(
                status, code, f"The {failure.cause.removeprefix('the ')}. {failure.hint}".strip()
            )
        if isinstance(error, Refusal):
            return error.status, error.document()
        status, said = error.args
        own = (
            said["error"] if isinstance(said, dict) and isinstance(said.get("error"), dict) else {}
        )
        if isinstance(said, dict):
            message = own.get("message") or error_message(said) or f"{name} answered HTTP {status}."
        else:
            message = f"The provider {name} {said}."
        code = own.get("code") or own.get("type") or "provider_error"
        document = {"error": own | {"code": code, "message": as_text(message)}}
        return status, self._settings.suite.workspace.secrets.mask(document)
