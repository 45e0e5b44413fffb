"""One request to one model, with its reply in OpenAI's shape whatever the provider speaks."""

import math
from contextlib import suppress
from time import perf_counter
from typing import Any

import trio

from oloproof.apis.events import DONE, Event, Events, encoded
from oloproof.apis.openai_chat import ChatReading
from oloproof.apis.shapes import status_in
from oloproof.core.canonical import compact
from oloproof.core.live import Route
from oloproof.core.values import as_text, parse_json
from oloproof.live.tally import Served
from oloproof.providers.refusals import error_body, error_message, retry_after
from oloproof.providers.transport import Broken, Exchange
from oloproof.serve.gateway.answers import says_something
from oloproof.serve.gateway.chat import Chat
from oloproof.serve.gateway.from_anthropic import AnthropicStream, from_anthropic
from oloproof.serve.gateway.provider import Provider, passed_on, unreachable
from oloproof.serve.messages import Refusal
from oloproof.serve.settings import Settings

_MOST_TRIES = 4
_LAST_BYTES_SECONDS = 0.25
_LONGEST_QUOTE = 1000


class _Failed(Exception):
    """The provider's own error: its status, and what it said."""


class Call:
    """One call to a provider.

    `begin` fetches the whole reply or a stream's first chunk, and `more` the rest.

    Neither raises: a failure sets `failed`, and becomes the bytes that tell the client of it. An
    outage is not retried, since the client does that.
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
        self.dropped: set[str] = set()  # What was left out of the request for its provider.
        self._error = ""
        self.first = b""
        self.streaming = self.failed = self._spoke = False
        self.transcript = ChatReading()

    @property
    def answered(self) -> bool:
        return self._latency_ms is not None

    def served(self) -> Served:
        if not self.answered:
            return Served(
                self.failed, error=self._error or ("no answer came in time" if self.failed else "")
            )
        usage = self.transcript.usage(self._settings.priced_as(self.route))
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
            await self._open_adapting(until_it_speaks)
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

    async def _open_adapting(self, until_it_speaks: bool) -> None:
        """A 400 may be about a field that the gateway added, or that it can leave out."""
        provider, meant_to_ask = self._provider, self._asks_usage
        for retries_left in reversed(range(_MOST_TRIES)):
            body = provider.chat_body(self._chat.body, self.route.model, self.dropped)
            if self._asks_usage:
                body["stream_options"] = (body.get("stream_options") or {}) | {
                    "include_usage": True
                }
            try:
                await self._open(body, until_it_speaks)
            except _Failed as error:
                status, said = error.args
                if status not in (400, 422) or not retries_left:
                    raise
                if not provider.learn(body, as_text(said)):
                    if not self._asks_usage:
                        raise
                    self._asks_usage = False
                await self.close()
            else:
                if meant_to_ask and not self._asks_usage:
                    provider.gives_usage = False
                return

    async def _open(self, body: dict[str, Any], until_it_speaks: bool) -> None:
        self._exchange = exchange = self._provider.exchange("POST", body)
        with exchange.in_time():
            response = await exchange.begin()
            self.headers, kind = (
                passed_on(response.headers),
                response.headers.get("content-type", ""),
            )
            if not (self._chat.streamed and response.is_success and "json" not in kind):
                return self._take_whole(response.status_code, await exchange.whole())
            while not self.first or (until_it_speaks and not (self._spoke or self.answered)):
                self.first += self._relayed(await exchange.receive())
        self.streaming = True
        return None

    def _take_whole(self, status: int, body: bytes) -> None:
        data = error_body(
            parse_json(text := body.decode("utf-8-sig", errors="replace"), lenient=True)
        )
        if status >= 300 or data.get("error"):
            if (wait := retry_after({}, data)) is not None and math.isfinite(wait):
                self.headers.setdefault("retry-after", str(math.ceil(wait)))
            words = self._settings.suite.workspace.secrets.mask(text.strip())[:_LONGEST_QUOTE]
            said = data or f"answered HTTP {status}: {words}".removesuffix(": ")
            raise _Failed(status if status >= 400 else status_in(data.get("error")) or 502, said)
        if self._provider.translated:
            data = from_anthropic(data)
            body = compact(data).encode()
        if self._chat.streamed or not (data.get("choices") and isinstance(data["choices"], list)):
            raise _Failed(502, f"sent no chat {'stream' if self._chat.streamed else 'reply'}")
        self._read(data)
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
            return [event.raw] if begun else []
        if event.data == "[DONE]":
            return self._end(begun)
        if not isinstance(data := parse_json(event.data, lenient=True), dict):
            raise _Failed(502, "sent a chunk that is not a JSON object")
        if data.get("error"):
            raise _Failed(status_in(data["error"]) or 502, data)
        translated, pieces = self._provider.translated, []
        unasked = (translated or self._asks_usage) and not self._chat.wants_usage
        for chunk in self._translator.chunks(data) if translated else [data]:
            self._read(chunk)
            if says_something(chunk):
                self._spoke, self._heard = True, perf_counter()
            if chunk.get("choices") or not (unasked and "usage" in chunk):
                pieces.append(encoded(chunk) if translated else event.raw)
        return pieces + self._end(begun) if self._translator.done else pieces

    def _read(self, data: dict[str, Any]) -> None:
        self.transcript.add(data)
        if error := self.transcript.error:
            raise _Failed(self.transcript.error_status, {"error": {"message": error}})

    def _end(self, begun: bool) -> list[bytes]:
        if not begun:
            raise _Failed(502, "sent an empty stream")
        self._finish()
        return [DONE]

    def _finish(self) -> None:
        self._latency_ms = (perf_counter() - self._started) * 1000

    def _fail(self, error: Exception) -> tuple[int, dict[str, Any]]:
        status, document = self._described(error)
        self.failed, self._error = True, document["error"]["message"]
        return status, document

    def _described(self, error: Exception) -> tuple[int, dict[str, Any]]:
        """A provider's own error keeps its fields, but never the key that it may quote."""
        name = self.route.provider
        if isinstance(error, Broken):
            error = unreachable(error)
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
