"""Times one live call, and tells whether its case gave it up for being slow."""

from __future__ import annotations

from time import perf_counter

from oloproof.sdk import CurrentCase

STOPPED_WAITING = "a timeout, as your code stopped waiting for it"

# A case that has heard from no call for this long, and then drops one, is taken to have a time
# limit that cannot be seen, such as a loop that reads the clock.
_SECONDS_OF_SILENCE = 1


class CallClock:
    """The times at which the pieces of one reply came.

    A case drops a call either because it is slow, or because its answer is no longer wanted. The
    first follows a wait that ran out, and the second usually follows a piece of some reply.
    """

    def __init__(self, case: CurrentCase | None) -> None:
        self._case = case
        self._started = self._heard = perf_counter()
        self._wait_ended = self._grace = 0.0
        self.marks: list[tuple[float, int]] = []  # Milliseconds, and the bytes come by then.

    def mark(self, size: int) -> None:
        """The reply has begun, or has grown to this size."""
        self._heard = now = perf_counter()
        if not self.marks:
            self._wait_ended = self._grace = 0
        if self._case is not None:
            self._case._heard_at = now
        self.marks.append((round((now - self._started) * 10_000) / 10, size))

    def outlast(self, began: float, blocks_thread: bool) -> None:
        """A wait of its case has run out. One that began in mid-reply only paces the reading.

        A call on another thread cannot be cancelled, so its reply may go on for a while.
        """
        if not self.marks or began < self._started + self.marks[0][0] / 1000:
            self._wait_ended = perf_counter()
            self._grace = self._wait_ended - began if blocks_thread else 0

    def timeout(self) -> str:
        """If dropping the call now would be a timeout, its name for a message."""
        if (case := self._case) is None:
            return ""
        if case._timed_out_at > self._heard:
            return "TimeoutError"
        grace = self._grace if self._heard == case._heard_at else 0
        silence = 0 if self.marks else perf_counter() - max(self._started, case._heard_at)
        is_slow = self._wait_ended + grace > case._heard_at or silence > _SECONDS_OF_SILENCE
        return STOPPED_WAITING if is_slow else ""
