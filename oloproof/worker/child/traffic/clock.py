"""Times one call, and tells whether its case gave it up for being slow."""

from __future__ import annotations

from time import perf_counter

from oloproof.apis.routes import STOPPED_WAITING, is_keep_alive
from oloproof.sdk import CurrentCase

TIMED_OUT = "TimeoutError"

_MOMENT = 0.25  # The seconds within which a time limit takes effect.
_FEW_LOOP_TURNS = 0.05  # A piece may still come between a timer and the cancellation.
_SHORTEST_LIMIT = 0.4
_STALL = 1  # The seconds for which a stream must be silent during a wait.
_MOST_OF_ITS_AGE = 0.75


class CallClock:
    """The times at which the pieces of one reply came, and at which its case's waits ran out.

    A case drops a call either because it is slow, or because its answer is no longer wanted. Only
    the first follows a deadline, or one long wait. Waits that repeat are polls or heartbeats.
    """

    def __init__(self, case: CurrentCase | None, longest_silence: float) -> None:
        """After `longest_silence` seconds, a drop is put down to a limit that cannot be seen."""
        self._case, self._longest_silence = case, longest_silence
        self._started = self._heard = perf_counter()
        self._deadline_passed = self._last_wait = 0.0
        self._long_wait = (0.0, 0.0)  # When it ran out, and how long it took.
        self.marks: list[tuple[float, int]] = []  # Milliseconds, and the bytes come by then.

    def restart(self) -> float:
        """The request is about to be sent. Gives the time."""
        self._started = perf_counter()
        return self._started

    def mark(self, size: int, piece: bytes = b"") -> None:
        """The reply has begun, or a `piece` has made it grow to this size."""
        now = perf_counter()
        if not is_keep_alive(piece):
            self._heard = now
            if self._case is not None:
                self._case._heard_at = now
        self.marks.append((round((now - self._started) * 10_000) / 10, size))

    def pass_deadline(self) -> None:
        """A deadline of its case, such as that of `asyncio.wait_for`, has just passed."""
        self._deadline_passed = perf_counter()

    def outlast(self, began: float) -> None:
        """A sleep of its case has just ended, or a wait for a thread or a queue has run out."""
        now = perf_counter()
        seconds, before = now - began, self._last_wait
        self._last_wait = seconds
        is_most_of_it = seconds > max(_SHORTEST_LIMIT, _MOST_OF_ITS_AGE * (now - self._started))
        if before / 1.5 < seconds < before * 1.5:
            self._long_wait = (0, 0)
        elif is_most_of_it or (self.marks and min(seconds, now - self._heard) > _STALL - _MOMENT):
            self._long_wait = (now, seconds)

    @property
    def has_met_a_wait(self) -> bool:
        return bool(self._deadline_passed or self._long_wait[0])

    def forget_waits(self) -> None:
        """Another call was slow at the same time and has been answered, so they were for that."""
        self._deadline_passed, self._long_wait = 0, (0, 0)

    def timeout(self, is_cancelled: bool = False, is_elsewhere: bool = False) -> str:
        """If dropping the call now would be a timeout, its cause.

        It `is_cancelled` if its task is. If it `is_elsewhere`, on a thread that its case has just
        given up on, a piece of its reply may have come since.
        """
        if (case := self._case) is None:
            return ""
        grace = _MOMENT if is_elsewhere else _FEW_LOOP_TURNS if is_cancelled else 0
        if self._deadline_passed + grace > self._heard:
            return TIMED_OUT if self._deadline_passed > case._heard_at else STOPPED_WAITING
        now, (ran_out, seconds) = perf_counter(), self._long_wait
        if is_cancelled:
            other_heard = case._heard_at if case._heard_at > self._heard else 0
            follows_wait = ran_out > max(other_heard, now - _MOMENT)
        else:
            follows_wait = ran_out + seconds > self._heard
        silence = now - max(self._started, case._heard_at)
        return STOPPED_WAITING if follows_wait or silence > self._longest_silence else ""
