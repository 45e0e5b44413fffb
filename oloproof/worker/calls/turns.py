"""The model calls that a program makes for one case, and which of them it gave up as too slow.

A program's timers cannot be seen. So a call counts as timed out if the program drops it, or answers
without it, after a silence: nothing came of its own reply, and no other reply began or ended.
"""

import math
from dataclasses import dataclass, field
from time import perf_counter

import trio

from oloproof.apis.routes import STOPPED_WAITING, is_keep_alive
from oloproof.worker.calls.tape import Tape

_GAVE_UP = "a timeout, as your program gave up on it"

# The seconds of silence that show a time limit. An answer may come after a background call and a
# little more work, so it needs a longer one.
_BEFORE_HANGING_UP, _BEFORE_ANSWERING = 0.5, 1.5
_SECONDS_OF_STREAMING = 10  # A stream that is dropped at this age is taken to have met a limit.


@dataclass(eq=False)
class OpenCall:
    """A call whose reply the program has not yet had in full."""

    number: int
    started: float = field(default_factory=perf_counter)
    heard: float = -math.inf
    was_overtaken: bool = False  # After a silence, the program made another call.


class Turn:
    """Whose calls a program is now making. A server is `at_start` before its first case."""

    def __init__(self, tape: Tape, at_start: bool = False) -> None:
        self.tape, self.at_start = tape, at_start
        self.begun = self.ended = 0
        self._open: set[OpenCall] = set()
        self._late: dict[int, str] = {}  # When it last wrote, its slow calls and their causes.
        self._news = -math.inf  # When a reply last began or ended.
        self._has_answered = False

    def open(self, number: int) -> OpenCall:
        for other in self._open:
            other.was_overtaken = other.was_overtaken or self._silence(other) > _BEFORE_HANGING_UP
        self._open.add(call := OpenCall(number))
        return call

    def hear(self, call: OpenCall, piece: bytes) -> None:
        """The program is being sent the headers of this call's reply, or a piece of it."""
        if not is_keep_alive(piece):
            if call.heard < call.started:
                self._news = perf_counter()
            call.heard, call.was_overtaken = perf_counter(), False

    def close(self, call: OpenCall) -> None:
        self._open.discard(call)
        self._news = max(self._news, call.heard)

    def timeout(self, call: OpenCall, silence: float = _BEFORE_HANGING_UP) -> str:
        """If giving up the call now would be a timeout, its cause."""
        if self._has_answered:
            return ""
        if self._silence(call) > silence or perf_counter() - call.started > _SECONDS_OF_STREAMING:
            has_rival = any(other.heard > call.started for other in self._open - {call})
            return STOPPED_WAITING if has_rival else _GAVE_UP
        return STOPPED_WAITING if call.was_overtaken else ""

    def note_output(self) -> None:
        """The program has written its answer, or a part of it."""
        causes = {call.number: self.timeout(call, _BEFORE_ANSWERING) for call in self._open}
        self._late = {number: cause for number, cause in causes.items() if cause}

    def conclude(self) -> None:
        """The answer is whole, so the calls that were slow at its last part had no say in it."""
        self._has_answered = True
        for number, cause in self._late.items():
            self.tape.time_out(number, cause)

    async def quiet(self, seconds: float) -> None:
        """Wait until no call has been open for so long."""
        before = None
        while before != self.begun:
            before = self.ended
            await trio.sleep(seconds)

    def _silence(self, call: OpenCall) -> float:
        return perf_counter() - max(call.started, call.heard, self._news)
