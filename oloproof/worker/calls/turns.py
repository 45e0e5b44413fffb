"""The model calls that a program makes for one case, and which of them it gave up as too slow.

A program's timers cannot be seen. So a call counts as timed out if the program drops it, or answers
without it, after a time in which no model has said anything.
"""

import math
from dataclasses import dataclass, field
from time import perf_counter

import trio

from oloproof.apis.routes import STOPPED_WAITING
from oloproof.worker.calls.tape import Tape

_GAVE_UP = "a timeout, as your program gave up on it"
_SECONDS_OF_SILENCE = 0.5
_SECONDS_OF_STREAMING = 10  # A stream that is dropped after so long is taken to have met a limit.


@dataclass(eq=False)
class OpenCall:
    """A call whose reply the program has not yet had in full."""

    number: int
    started: float = field(default_factory=perf_counter)
    was_overtaken: bool = False  # After a silence, the program made another call.


class Turn:
    """Whose calls a program is now making. A server is `at_start` before its first case."""

    def __init__(self, tape: Tape, at_start: bool = False) -> None:
        self.tape, self.at_start = tape, at_start
        self.begun = self.ended = 0
        self._open: set[OpenCall] = set()
        self._late: dict[int, str] = {}  # When it last wrote, its slow calls and their causes.
        self._heard = -math.inf

    def open(self, number: int) -> OpenCall:
        for other in self._open:
            other.was_overtaken = other.was_overtaken or self._is_silent(other)
        self._open.add(call := OpenCall(number))
        return call

    def hear(self, call: OpenCall) -> None:
        """The program has been sent a piece of this call's reply."""
        self._heard, call.was_overtaken = perf_counter(), False

    def close(self, call: OpenCall) -> None:
        self._open.discard(call)

    def timeout(self, call: OpenCall) -> str:
        """If giving up the call now would be a timeout, its cause."""
        if self._is_silent(call) or perf_counter() - call.started > _SECONDS_OF_STREAMING:
            return _GAVE_UP
        return STOPPED_WAITING if call.was_overtaken else ""

    def note_output(self) -> None:
        """The program has written its answer, or a part of it."""
        self._late = {call.number: cause for call in self._open if (cause := self.timeout(call))}

    def conclude(self) -> None:
        """The answer is whole, so the calls that were slow at its last part had no say in it."""
        for number, cause in self._late.items():
            self.tape.time_out(number, cause)

    async def quiet(self, seconds: float) -> None:
        """Wait until no call has been open for so long."""
        before = None
        while before != self.begun:
            before = self.ended
            await trio.sleep(seconds)

    def _is_silent(self, call: OpenCall) -> bool:
        return perf_counter() - max(call.started, self._heard) > _SECONDS_OF_SILENCE
