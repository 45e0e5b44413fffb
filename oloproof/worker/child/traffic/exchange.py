"""One request that may be a model call, whichever library makes it."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

from oloproof.apis.routes import (
    MANNER,
    api_at,
    is_listed,
    is_moderation,
    is_other_paid_call,
    is_vendor,
)
from oloproof.sdk import ACTIVE_CASE
from oloproof.worker.child.traffic.clock import CallClock
from oloproof.worker.child.traffic.context import IN_A_CALL, THREAD
from oloproof.worker.child.traffic.deadlines import NEVER, seconds_left, starter, watch_timers
from oloproof.worker.child.traffic.headers import Headers, as_text, header
from oloproof.worker.child.traffic.loops import pause, running_loop
from oloproof.worker.child.traffic.stored import compressed, decompressed, pieces_of
from oloproof.worker.child.traffic.watcher import TrafficWatcher

_NO_CASE = -1
_AMPLE_CONNECTIONS = 100  # No library has a lower limit by default.
_SECONDS_IN_LINE = 0.2  # The longest wait for an earlier job's first call.
_EXPLAINED = (400, 403, 404)  # Only its body says whether one of these is an outage.


class CallRefused(BaseException):
    """Ends a case that may pay for no more. A client or an agent would retry an Exception."""


def is_of_interest(watcher: TrafficWatcher, method: str, url: str) -> bool:
    """Whether the parent must be asked about this request. If not, its host is noted."""
    if IN_A_CALL.get() or not watcher.log.listening:
        return False
    parts = urlsplit(url)
    may_be_paid = api_at(parts.path) or is_other_paid_call(parts.hostname or "", parts.path)
    if ((may_be_paid or is_moderation(parts.path)) and method.upper() == "POST") or is_listed(
        url, watcher.also
    ):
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
        connections: int | None = None,
        is_decoded: bool = False,
    ) -> None:
        """`request` is the method, URL, headers and body. The timeouts are in seconds.

        `connections` is the client's limit on them. The reply `is_decoded` if the library gives and
        takes its body decompressed.
        """
        method, url, headers, body = request
        assert watcher.line is not None
        self._watcher, self._line, self._url = watcher, watcher.line, url
        self._case = ACTIVE_CASE.get(None)
        self._request_id = _NO_CASE if self._case is None else self._case._request_id
        self._method, self._sent_headers, self._body = method.upper(), as_text(headers), body
        if connections and connections < _AMPLE_CONNECTIONS:
            self.note_manner(f"{connections} connections")
        if isinstance(read_timeout, str) or isinstance(total_timeout, str):
            self.note_manner("a timeout that is text")
        if header(self._sent_headers, "content-length") not in ("", str(len(body))):
            self.note_manner("a wrong length")
        if (host := header(self._sent_headers, "host")) not in url.lower():
            self.note_manner(f"for the host {host}")
        self._limits = (_milliseconds(read_timeout), _milliseconds(total_timeout))
        self._received = bytearray()
        self._marks: list[Any] = []  # Those of a stored reply.
        self._is_open = self._is_paced = self._is_replaying = False
        self._task: Any = None
        self._position: int | None = None  # On its tape, once it has been ruled on.
        self._waiter = self._case or starter()
        self.clock = CallClock(self._waiter, watcher.longest_silence)
        self.jobs = job.with_outer_ones() if (job := THREAD.job) else []
        self._is_decoded = is_decoded
        self.status = 0
        self.headers: list[tuple[str, str]] = []
        self.why_live = ""  # If set, a phrase for why its reply is never to be replayed.

    def note_manner(self, fact: str) -> None:
        """Before `ask`. Only a call that was made in the same unusual way is then replayed."""
        self._sent_headers.append((MANNER, fact))

    @property
    def closes_connection(self) -> bool:
        return any(header(h, "connection") == "close" for h in (self._sent_headers, self.headers))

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
        if (loop := running_loop()) is None:  # It is trio's, or another that asyncio cannot wake.
            return self.ask()
        import asyncio

        self._task = asyncio.current_task()
        ruling = loop.create_future()

        def deliver(given: Any) -> None:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(lambda: ruling.done() or ruling.set_result(given))

        self._send(deliver, is_async=True)
        try:
            if not self._obey(await ruling):
                return False
            if self.status:
                with self:  # This sleep is not the application's own.
                    await asyncio.sleep(self._delay(self._marks[0][0]))
        except asyncio.CancelledError:
            self._withdraw()
            raise
        return True

    def replayed(self) -> Iterator[bytes]:
        for due, piece, is_last in self._pieces():
            if delay := self._delay(due):
                time.sleep(delay)
            self._note_replayed(is_last)
            yield piece

    async def replayed_async(self) -> AsyncIterator[bytes]:
        for due, piece, is_last in self._pieces():
            if delay := self._delay(due):
                with self:
                    await pause(delay)
            self._note_replayed(is_last)
            yield piece

    def __enter__(self) -> None:
        self._token = IN_A_CALL.set(True)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        IN_A_CALL.reset(self._token)
        if error is not None:
            self.close(error)

    def answered(self, status: int, headers: Headers) -> None:
        """The reply has begun. A failure is reported at once, since a retry may follow at once."""
        self.status, self.headers = status, as_text(headers)
        self.clock.mark(0)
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
            self.clock.mark(len(self._received))

    def end_with_case(self) -> None:
        """Its case has ended. A thread of the application's own may be serving another case."""
        is_cancelled = bool(getattr(self._task, "cancelling", bool)())
        if not (self._is_open or self._is_replaying):
            if is_cancelled:
                self._withdraw()
        elif self._case is not None or self.clock.timeout():
            self.close(is_abandoned=not is_cancelled)

    def report_late(self, cause: str) -> None:
        """If there is a `cause`, the reply came, or was being replayed, too late for its case."""
        if cause and self._position is not None:
            self._line.report_late(self._request_id, self._number, self._position, cause)

    def close(
        self, error: BaseException | None = None, ended: bool = False, is_abandoned: bool = False
    ) -> None:
        """Report the reply as far as it has come.

        It has `ended` if the server sent no more, and `is_abandoned` if nothing has closed it.
        """
        is_cancelled = self._task is not None and not is_abandoned
        self._leave()
        if self._is_replaying:
            self._is_replaying = False
            self.report_late(self.clock.timeout(is_cancelled))
        if not self._is_open:
            return
        self._is_open = False
        body, marks, named = bytes(self._received), self.clock.marks, self.headers
        encoding, length = header(named, "content-encoding"), header(named, "content-length")
        if length.isdigit() and not (encoding and self._is_decoded):
            ended = len(body) >= int(length) or (ended and self._method == "HEAD")
        cause = type(error).__name__ if isinstance(error, Exception) else ""
        if not (ended or cause):
            cause = self.clock.timeout(is_cancelled)
        marks = marks or [(round((perf_counter() - self._started) * 1000, 1), 0)]
        if encoding and not self._is_decoded:
            with self._watcher.log.quiet():
                plain = decompressed(body, marks, encoding)
            if plain is None:
                self.why_live = "a compression that oloproof cannot undo"
            body, marks = plain or (b"", marks[:1])
        reply = [self.status or _status_in(error), self.headers, marks, ended, cause, self.why_live]
        self._line.report(self._request_id, self._number, reply, body)

    def _send(self, deliver: Callable[[Any], None], is_async: bool) -> None:
        watch_timers(sys.modules.get("asyncio"))
        loop = running_loop()
        patience = [*self._limits, self._deadline(loop), is_async, bool(loop) and not is_async]
        call = [self._method, self._url, self._sent_headers, self._watcher.at_import, *patience]
        if loop and self._case is not None and (task := sys.modules["asyncio"].current_task()):
            self._case._calling_tasks.add(task)
        self._started = perf_counter()
        job = THREAD.job
        if job and job.ahead and not job.has_asked.is_set():
            job.ahead.wait(_SECONDS_IN_LINE)
        self._number = self._line.ask(self._request_id, call, self._body, deliver)
        if self._waiter is not None:
            self._waiter._open_calls.add(self)
        if job:
            job.has_asked.set()

    def _obey(self, ruling: dict[str, Any] | None) -> bool:
        if ruling is None:
            self._leave()
            _note_host(self._watcher, self._url)
            return False
        if "refusal" in ruling:
            self._leave()
            raise CallRefused(ruling["refusal"])
        self._position = ruling["position"]
        if "status" in ruling:
            self.status, self._marks = ruling["status"], ruling["marks"]
            self.headers = [(name, value) for name, value in ruling["headers"]]
            self._stored: bytes = ruling["body"].encode(errors="surrogateescape")
            self._is_paced = ruling["paced"]
            self._is_replaying = bool(self._stored)
            self._compress_again()
        else:
            self._is_open = True
            self._started = self.clock.restart()
        return True

    def _withdraw(self) -> None:
        """Its task was cancelled, perhaps before the ruling came."""
        if self._position is None:
            self._leave()
            cause = self.clock.timeout(is_cancelled=True)
            self._line.withdraw(self._request_id, self._number, cause)

    def _leave(self) -> None:
        if self._waiter is not None:
            self._waiter._open_calls.discard(self)

    def _compress_again(self) -> None:
        """A model compresses only for a client that asks it to. Another server may do so anyway."""
        if self._is_decoded or self._method == "HEAD":
            return
        if encoding := header(self.headers, "content-encoding"):
            is_asked_for = encoding in header(self._sent_headers, "accept-encoding")
            is_wanted = is_asked_for or is_listed(self._url, self._watcher.also)
            reply = compressed(self.headers, self._stored, self._marks, is_wanted)
            self.headers, self._stored, self._marks = reply

    def _pieces(self) -> Iterator[tuple[float, bytes, bool]]:
        """Each piece of a stored reply, with when it is due and whether it is the last."""
        for (due, end), piece in zip(self._marks[1:], pieces_of(self._stored, self._marks)):
            if piece:
                yield due, piece, end >= len(self._stored)

    def _delay(self, due_ms: float) -> float:
        return max(0, self._started + due_ms / 1000 - perf_counter()) if self._is_paced else 0

    def _note_replayed(self, is_last: bool) -> None:
        self.clock.mark(0)
        if is_last:
            self._is_replaying = False
            self._leave()

    def _deadline(self, loop: Any) -> float:
        """The milliseconds until this case's first timer ends. 0 if one may be set unseen."""
        watcher = self._watcher
        is_elsewhere = self._case is None or self._case._thread != threading.get_ident()
        if not watcher.at_import and (watcher.has_races or (watcher.has_timeouts and is_elsewhere)):
            return 0
        return seconds_left(self._case, loop) * 1000


def _status_in(error: BaseException | None) -> int:
    """aiohttp and litellm may raise an error in place of giving the reply."""
    found = (getattr(error, name, None) for name in ("status", "status_code"))
    return next((status for status in found if isinstance(status, int)), 0)


def _note_host(watcher: TrafficWatcher, url: str) -> None:
    parts = urlsplit(url)
    if parts.hostname and not is_vendor(parts.hostname):
        watcher.note_host(parts.hostname, parts.port)


def _milliseconds(seconds: Any) -> float | None:
    return seconds * 1000 if isinstance(seconds, (int, float)) and 0 < seconds < NEVER else None
