"""Decides when a running build must stop, and how long its calls in flight may still take."""

import trio

from oloproof.build.commits import Commits
from oloproof.build.events import Listener
from oloproof.build.meter import Meter
from oloproof.build.stops import Stop

_GRACE_SECONDS = 2  # For the calls in flight at Ctrl-C, which have been paid for.


class Control:
    """Holds the reason for stopping a build, and cancels its calls."""

    def __init__(self, meter: Meter, commits: Commits, listener: Listener) -> None:
        self.meter = meter
        self._commits = commits
        self._listener = listener
        self.calls = trio.CancelScope()
        self.stop: Stop | None = None

    def interrupt(self, cause: str) -> None:
        """Stop for Ctrl-C or a signal. A second interrupt does not wait for the calls in flight."""
        again = self.stop is not None and self.stop.cancelled
        self.stop = Stop.interrupted(cause)
        self.calls.deadline = trio.current_time() + (0 if again else _GRACE_SECONDS)

    def halt(self, stop: Stop) -> None:
        """Stop the build. An earlier stop reason is kept, unless it was the budget."""
        if self.stop is None or self.stop.over_budget:
            self.stop = stop
        self.calls.deadline = min(self.calls.deadline, trio.current_time() + _GRACE_SECONDS)

    def grace(self) -> float:
        return self.calls.deadline - trio.current_time()

    def halting(self) -> bool:
        """Whether no call may start. Past the budget, those that cost nothing still may."""
        if self.stop is None and self._listener.gone:
            self.stop = Stop.closed_pipe()
        if self.stop is None and (touched := self._commits.touched):
            self.stop = Stop.drifted([f"{name} changed" for name in touched], touched)
        return self.stop is not None and not self.stop.over_budget

    def stop_for_budget(self, refusal: str) -> None:
        self.stop = self.stop or Stop.budget(refusal)

    def may_call(self, paid: bool, may_replay: bool) -> bool:
        """Whether one more call may start.

        A target that `may_replay` starts even at the budget's limit, until a call is refused.
        """
        if self.halting():
            return False
        if paid and not (may_replay and self.stop is None) and (refusal := self.meter.refusal()):
            self.stop_for_budget(refusal)
            return False
        return True
