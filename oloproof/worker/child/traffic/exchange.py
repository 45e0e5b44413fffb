"""One request that may be a model call, whichever library makes it."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

from oloproof.apis.routes import api_at, is_listed, is_other_paid_call, is_vendor
from oloproof.sdk import ACTIVE_CASE
from oloproof.worker.child.traffic.bodies import decoded
from oloproof.worker.child.traffic.watcher import IN_A_CALL, IN_LINE, TrafficWatcher

Headers = Iterable[tuple[Any, Any]]

_NO_CASE = -1
_NEVER = 1e9  # Seconds. JSON has no infinity.
_SECONDS_IN_LINE = 0.2  # The longest wait for an earlier job's first call.
_EXPLAINED = (400, 403, 404)  # Only its body says whether one of these is an outage.
_TIMER_WORDS = ("timeout", "cancel", "release_waiter")  # In the names of deadlines' callbacks.


class CallRefused(BaseException):
    """Ends a case that may pay for no more. A client or an agent would retry an Exception."""


def is_of_interest(watcher: TrafficWatcher, method: str, url: str) -> bool:
    """Whether the parent must be asked about this request. If not, its host is noted."""
    if IN_A_CALL.get() or not watcher.log.listening:
        return False
    parts = urlsplit(url)
    may_be_paid = api_at(parts.path) or is_other_paid_call(parts.hostname or "", parts.path)
    if (may_be_paid and method.upper() == "POST") or is_listed(url, watcher.also):
        return True
    _note_host(watcher, url)
    return False


class Exchange:
    """One HTTP request that the parent is asked about.

    After `ask`, either `status` is set and the reply is replayed, or the library sends the
    request itself, inside `with exchange:`.
    """

    def __init__(
        self,
        watcher: TrafficWatcher,
        request: tuple[str, str, Headers, bytes],
        read_timeout: Any = None,
        total_timeout: Any = None,
    ) -> None:
        """`request` is the method, URL, headers and body. The timeouts are in seconds."""
        method, url, headers, body = request
        assert watcher.line is not None
        self._watcher, self._line, self._url = watcher, watcher.line, url
        self._case = ACTIVE_CASE.get(None)
        self._request_id = _NO_CASE if self._case is None else self._case._request_id
        self._method, self._sent_headers, self._body = method.upper(), _as_text(headers), body
        self._limits = (_milliseconds(read_timeout), _milliseconds(total_timeout))
        self._received = bytearray()
        self._marks: list[Any] = []
        self._is_open = self._is_paced = self._is_decoded = False
        self.status = 0
        self.headers: list[tuple[str, str]] = []

    def ask(self) -> bool:
        """False if it is no model call after all."""
        rulings: SimpleQueue[Any] = SimpleQueue()
        self._send(rulings.put, is_async=False)
        if not self._obey(rulings.get()):
            return False
        if self.status and self._is_paced:
            time.sleep(self._delay(self._marks[0][0]))
        return True

    async def ask_async(self) -> bool:
        if (loop := _running_loop()) is None:  # It is trio's, or another that asyncio cannot wake.
            return self.ask()
        import asyncio

        ruling = loop.create_future()

        def deliver(given: Any) -> None:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(lambda: ruling.done() or ruling.set_result(given))

        self._send(deliver, is_async=True)
        try:
            given = await ruling
        except asyncio.CancelledError:
            self._line.withdraw(self._request_id, self._number)
            raise
        if not self._obey(given):
            return False
        if self.status:
            await asyncio.sleep(self._delay(self._marks[0][0]))
        return True

    def replayed(self) -> Iterator[bytes]:
        for due, piece in self._pieces():
            if delay := self._delay(due):
                time.sleep(delay)
            yield piece

    async def replayed_async(self) -> AsyncIterator[bytes]:
        for due, piece in self._pieces():
            if (delay := self._delay(due)) and _running_loop():
                await sys.modules["asyncio"].sleep(delay)
            elif delay:
                time.sleep(delay)
            yield piece

    def __enter__(self) -> None:
        self._token = IN_A_CALL.set(True)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        IN_A_CALL.reset(self._token)
        if error is not None:
            self.close(error)

    def answered(self, status: int, headers: Headers, is_decoded: bool = False) -> None:
        """The reply has begun. A failure is reported at once, since a retry may follow at once."""
        self.status, self.headers, self._is_decoded = status, _as_text(headers), is_decoded
        self._mark()
        if status >= 300 and status not in _EXPLAINED:
            self.close()

    def recorded(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Passes each piece of the reply on as it comes."""
        try:
            for piece in pieces:
                self.receive(piece)
                yield piece
        except Exception as error:
            self.close(error)
            raise
        self.close(ended=True)

    def receive(self, piece: bytes) -> None:
        if self._is_open and piece:
            self._received += piece
            self._mark()

    def close(self, error: BaseException | None = None, ended: bool = False) -> None:
        """Report the reply as far as it has come. It has `ended` if the server sent no more."""
        if not self._is_open:
            return
        self._is_open = False
        if self._case is not None:
            self._case._open_calls.discard(self)
        if not self._marks:
            self._mark()
        named = {name.lower(): value for name, value in self.headers}
        body, marks = bytes(self._received), self._marks
        encoding, length = named.get("content-encoding", ""), named.get("content-length", "")
        if length.isdigit() and not (encoding and self._is_decoded):
            ended = len(body) >= int(length) or (ended and self._method == "HEAD")
        if encoding and not self._is_decoded:
            with self._watcher.log.quiet():
                body = decoded(body, encoding)
            marks = [marks[0], [marks[-1][0], len(body)]]
        cause = type(error).__name__ if isinstance(error, Exception) else ""
        reply = [self.status or _status_in(error), self.headers, marks, ended, cause]
        self._line.report(self._request_id, self._number, reply, body)

    def _send(self, deliver: Callable[[Any], None], is_async: bool) -> None:
        loop = _running_loop()
        patience = [*self._limits, self._deadline(loop), is_async, bool(loop) and not is_async]
        call = [self._method, self._url, self._sent_headers, self._watcher.at_import, *patience]
        if loop and self._case is not None and (task := sys.modules["asyncio"].current_task()):
            self._case._calling_tasks.add(task)
        self._started = perf_counter()
        ahead, has_asked = IN_LINE.get() or (None, None)
        if ahead and has_asked and not has_asked.is_set():
            ahead.wait(_SECONDS_IN_LINE)
        self._number = self._line.ask(self._request_id, call, self._body, deliver)
        if has_asked:
            has_asked.set()

    def _obey(self, ruling: dict[str, Any] | None) -> bool:
        if ruling is None:
            _note_host(self._watcher, self._url)
            return False
        if "refusal" in ruling:
            raise CallRefused(ruling["refusal"])
        if "status" in ruling:
            self.status, self._marks = ruling["status"], ruling["marks"]
            self.headers = [(name, value) for name, value in ruling["headers"]]
            self._stored: bytes = ruling["body"].encode(errors="surrogateescape")
            self._is_paced = ruling["paced"]
            return True
        self._started, self._is_open = perf_counter(), True
        if self._case is not None:
            self._case._open_calls.add(self)
        return True

    def _pieces(self) -> Iterator[tuple[float, bytes]]:
        for (_, start), (due, end) in zip(self._marks, self._marks[1:]):
            if end > start:
                yield due, self._stored[start:end]

    def _delay(self, due_ms: float) -> float:
        return max(0, self._started + due_ms / 1000 - perf_counter()) if self._is_paced else 0

    def _mark(self) -> None:
        tenths = round((perf_counter() - self._started) * 10_000)
        self._marks.append((tenths / 10, len(self._received)))

    def _deadline(self, loop: Any) -> float:
        """The milliseconds until this case's first timer ends. 0 if one may be set unseen."""
        watcher = self._watcher
        is_elsewhere = self._case is None or self._case._thread != threading.get_ident()
        if not watcher.at_import and (watcher.has_races or (watcher.has_timeouts and is_elsewhere)):
            return 0
        seconds = signal.getitimer(signal.ITIMER_REAL)[0] or _NEVER
        for timer in getattr(loop, "_scheduled", ()):
            if (
                not timer.cancelled()
                and timer._context.get(ACTIVE_CASE) is self._case
                and any(word in getattr(timer._callback, "__name__", "") for word in _TIMER_WORDS)
            ):
                seconds = min(seconds, max(0, timer.when() - loop.time()))
        return seconds * 1000


def _status_in(error: BaseException | None) -> int:
    """aiohttp and litellm may raise an error in place of giving the reply."""
    found = (getattr(error, name, None) for name in ("status", "status_code"))
    return next((status for status in found if isinstance(status, int)), 0)


def _note_host(watcher: TrafficWatcher, url: str) -> None:
    parts = urlsplit(url)
    if parts.hostname and not is_vendor(parts.hostname):
        watcher.note_host(parts.hostname, parts.port)


def _running_loop() -> Any:
    asyncio = sys.modules.get("asyncio")
    return asyncio and asyncio._get_running_loop()


def _milliseconds(seconds: Any) -> float | None:
    return seconds * 1000 if isinstance(seconds, (int, float)) and 0 < seconds < _NEVER else None


def _as_text(headers: Headers) -> list[tuple[str, str]]:
    return [
        (
            name.decode("latin-1") if isinstance(name, bytes) else str(name),
            value.decode("latin-1") if isinstance(value, bytes) else str(value),
        )
        for name, value in headers
    ]
