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

from oloproof.apis.routes import is_listed
from oloproof.sdk import ACTIVE_CASE
from oloproof.worker.child.traffic.clock import CallClock
from oloproof.worker.child.traffic.context import IN_A_CALL, THREAD
from oloproof.worker.child.traffic.deadlines import seconds_left, starter, watch_timers
from oloproof.worker.child.traffic.envelope import envelope_of
from oloproof.worker.child.traffic.headers import Headers, as_text, framing, header
from oloproof.worker.child.traffic.loops import pause, running_loop
from oloproof.worker.child.traffic.outgoing import note_host
from oloproof.worker.child.traffic.stored import Playback, decompressed
from oloproof.worker.child.traffic.watcher import TrafficWatcher

_NO_CASE = -1
_SECONDS_IN_LINE = 0.2  # The longest wait for an earlier job's first call.
_EXPLAINED = (400, 403, 404)  # Only its body says whether one of these is an outage.


class CallRefused(BaseException):
    """Ends a case that may pay for no more. A client or an agent would retry an Exception."""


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
        _, self._url, _, self._body = request
        assert watcher.line is not None
        self._watcher, self._line = watcher, watcher.line
        self._case = ACTIVE_CASE.get(None)
        self._request_id = _NO_CASE if self._case is None else self._case._request_id
        self._envelope = envelope_of(request, read_timeout, total_timeout, connections)
        self._received = bytearray()
        self._is_open = self._is_replaying = False
        self._task: Any = None
        self._position: int | None = None  # On its tape, once it has been ruled on.
        self._waiter = self._case or starter()
        self.clock = CallClock(self._waiter, watcher.longest_silence)
        self.jobs = job.with_outer_ones() if (job := THREAD.job) else []
        self._is_decoded = is_decoded
        self.status = 0
        self.headers: list[tuple[str, str]] = []
        self.why_live = ""  # If set, a phrase for why its reply is never to be replayed.

    @property
    def closes_connection(self) -> bool:
        sides = (self._envelope.headers, self.headers)
        return any(header(headers, "connection") == "close" for headers in sides)

    def ask(self) -> bool:
        """False if it is no model call after all."""
        rulings: SimpleQueue[Any] = SimpleQueue()
        self._send(rulings.put, is_async=False)
        if not self._obey(rulings.get()):
            return False
        if self.status and (delay := self._playback.delay()):
            time.sleep(delay)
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
                    await asyncio.sleep(self._playback.delay())
        except asyncio.CancelledError:
            self._withdraw()
            raise
        return True

    def replayed(self) -> Iterator[bytes]:
        for delay, piece, is_last in self._playback.pieces():
            if delay:
                time.sleep(delay)
            self._note_replayed(piece, is_last)
            yield piece

    async def replayed_async(self) -> AsyncIterator[bytes]:
        for delay, piece, is_last in self._playback.pieces():
            if delay:
                with self:
                    await pause(delay)
            self._note_replayed(piece, is_last)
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
            self.clock.mark(len(self._received), piece)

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
        body, marks = bytes(self._received), self.clock.marks
        encoding, length = framing(self.headers)
        if length.isdigit() and not (encoding and self._is_decoded):
            ended = len(body) >= int(length) or (ended and self._envelope.method == "HEAD")
        cause = type(error).__name__ if isinstance(error, Exception) else ""
        if not (ended or cause):
            cause = self.clock.timeout(is_cancelled)
        if self.status == 200 and not cause:
            self._excuse_the_others()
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
        blocks_loop = bool(loop) and not is_async
        call = (self._watcher.at_import, self._deadline(loop), is_async, blocks_loop)
        if loop and self._case is not None and (task := sys.modules["asyncio"].current_task()):
            self._case._calling_tasks.add(task)
        self._started = perf_counter()
        job = THREAD.job
        if job and job.ahead and not job.has_asked.is_set():
            job.ahead.wait(_SECONDS_IN_LINE)
        self._number = self._line.ask(self._request_id, self._envelope, call, self._body, deliver)
        if self._waiter is not None:
            self._waiter._open_calls.add(self)
        if job:
            job.has_asked.set()

    def _obey(self, ruling: dict[str, Any] | None) -> bool:
        if ruling is None:
            self._leave()
            note_host(self._watcher, self._url)
            return False
        if "refusal" in ruling:
            self._leave()
            raise CallRefused(ruling["refusal"])
        self._position = ruling["position"]
        if "status" in ruling:
            self._play(ruling)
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

    def _play(self, ruling: dict[str, Any]) -> None:
        """A model compresses only for a client that asks it to. Another server may do so anyway."""
        self._playback = playback = Playback(ruling, self._started)
        encoding = header(playback.headers, "content-encoding")
        if encoding and not self._is_decoded and self._envelope.method != "HEAD":
            is_asked_for = encoding in header(self._envelope.headers, "accept-encoding")
            playback.compress(is_asked_for or is_listed(self._url, self._watcher.also))
        self.status, self.headers = ruling["status"], playback.headers
        self._is_replaying = bool(ruling["body"])

    def _note_replayed(self, piece: bytes, is_last: bool) -> None:
        self.clock.mark(0, piece)
        if is_last:
            self._is_replaying = False
            self._leave()
            self._excuse_the_others()

    def _excuse_the_others(self) -> None:
        """After its answer. A wait that ran out may only have shown a notice, and gone on."""
        if self._waiter is not None and self.clock.has_met_a_wait:
            for other in [*self._waiter._open_calls]:
                other.clock.forget_waits()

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
