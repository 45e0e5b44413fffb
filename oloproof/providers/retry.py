"""Trying again, slowing down when told to, and giving up on a service that is down."""

import random
from collections.abc import Awaitable, Callable

import trio

from oloproof.core.records import Failure, Outcome, Usage

ATTEMPTS = 4
LONGEST_WAIT = 120
_FIRST_BACKOFF = 0.5

# Counted in calls that ended with the service down, with no answer in between.
_NO_MORE_RETRIES = 3
_NO_MORE_CALLS = 30
_NO_MORE_TIMEOUTS = 5
_NO_MORE_FORBIDDEN = 30  # Counted only until the first call is answered.


class Pacer:
    """Limits one pool's speed.

    A 429 pauses it and halves its concurrency, and answers restore that.
    """

    def __init__(self, concurrency: int, tell: Callable[[float], None] | None = None) -> None:
        """`tell` hears of each wait that one of its own calls was asked for."""
        self.most = concurrency
        self.tell = tell
        self._allowed = float(concurrency)
        self._active = 0
        self._resume_at = 0.0
        self._queue = trio.lowlevel.ParkingLot()

    @property
    def free(self) -> int:
        return int(self._allowed) - self._active

    def admits(self) -> bool:
        return self._active + 1 <= self._allowed and not (self._resume_at and self._paused())

    async def wait(self) -> None:
        while not self.admits():
            await (trio.sleep_until(self._resume_at) if self._paused() else self._queue.park())

    def begin(self) -> None:
        self._active += 1

    def end(self, failure: Failure | None) -> None:
        self._active -= 1
        if failure is not None or self._allowed < self.most:
            self._adjust(failure)
        if self._queue:
            self._queue.unpark_all()

    def throttle(self, seconds: float) -> None:
        if not self._paused():  # Calls that were refused together count once.
            self._allowed = max(1, self._allowed / 2)
        self._resume_at = max(self._resume_at, trio.current_time() + seconds)

    def _paused(self) -> bool:
        return trio.current_time() < self._resume_at

    def _adjust(self, failure: Failure | None) -> None:
        if failure is None:
            self._allowed = min(self.most, self._allowed + 1 / self._allowed)
        elif failure.throttled and (wait := failure.retry_after or _FIRST_BACKOFF) <= LONGEST_WAIT:
            self.throttle(wait)
            if self.tell is not None:
                self.tell(wait)


class Retrier:
    """Calls one service. Once `halted` is set, every further call fails with it at no cost."""

    def __init__(self, pacer: Pacer, may_halt: bool = True) -> None:
        """A server outlives an outage, and so its retriers may not halt."""
        self.pacer = pacer
        self._may_halt = may_halt
        self.halted: Failure | None = None
        self._down = self._timeouts = self._forbidden = 0
        self._has_worked = False

    @property
    def failing(self) -> bool:
        return self._down >= _NO_MORE_RETRIES

    def sibling(self) -> "Retrier":
        """For a second service that the same pool's tasks call."""
        return Retrier(Pacer(self.pacer.most, self.pacer.tell))

    async def call(
        self, attempt: Callable[[], Awaitable[Outcome]], attempts: int = ATTEMPTS
    ) -> Outcome:
        attempts = 1 if self.failing else attempts
        usage: tuple[Usage, ...] = ()
        for number in range(1, attempts + 1):
            if not self.pacer.admits():
                await self.pacer.wait()
            if self.halted:
                return Outcome(failure=self.halted, usage=usage)
            self.pacer.begin()
            try:
                outcome = await attempt()
            except BaseException:
                self.pacer.end(None)
                raise
            self.pacer.end(outcome.failure)
            if usage:  # An attempt that failed may still have been paid for.
                outcome = outcome._replace(usage=usage + outcome.usage)
            failure, usage = outcome.failure, outcome.usage
            if failure is None or not failure.retryable or failure.fatal:
                break
            if (asked := failure.retry_after or 0) > LONGEST_WAIT:
                hint = f"It asked for a wait of {asked:.0f} s, over two minutes. Run again later."
                outcome = outcome._replace(
                    failure=failure._replace(hint=hint, fatal=failure.throttled)
                )
                break
            if number < attempts:
                backoff = min(_FIRST_BACKOFF * 2 ** (number - 1), 30) * random.uniform(0.5, 1)
                await trio.sleep(max(asked, backoff))
        return self._watch(outcome)

    def _watch(self, outcome: Outcome) -> Outcome:
        failure = outcome.failure
        self._has_worked = self._has_worked or failure is None
        if failure is not None and failure.forbidden and not self._has_worked:
            self._forbidden += 1
            if self._forbidden >= _NO_MORE_FORBIDDEN:
                hint = "No call with this key has worked. Check the key, and what it may use."
                outcome = outcome._replace(
                    failure=(failure := failure._replace(hint=hint, fatal=True))
                )
        if failure is None or not (failure.down or failure.fatal):
            self._down = self._timeouts = 0
            return outcome
        self._down += 1
        self._timeouts += failure.timed_out
        hopeless = self._down >= _NO_MORE_CALLS or self._timeouts >= _NO_MORE_TIMEOUTS
        if self._may_halt and (failure.fatal or hopeless):
            detail = "Not called, since earlier calls had failed in this way."
            self.halted = self.halted or failure._replace(fatal=True, detail=detail)
        return outcome
