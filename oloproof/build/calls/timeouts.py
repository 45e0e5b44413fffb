"""The calls of one target that its own time limits ended, and whether anything made up for them."""

from collections.abc import Sequence

from oloproof.apis.routes import STOPPED_WAITING
from oloproof.build.calls.entries import Entry, Fault
from oloproof.worker.calls.observer import described


class Timeouts:
    """A timeout is made up for by a later answer to the same request.

    If the code went on waiting while it asked again, as in a hedged request, an answer from another
    model to the same messages will do.
    """

    def __init__(self) -> None:
        self._causes: dict[int, str] = {}  # By the call's number.
        self.too_slow: dict[int, Fault] = {}  # By id, the stored calls not to be replayed.

    def add(self, number: int, cause: str) -> None:
        if self._causes.get(number, STOPPED_WAITING) == STOPPED_WAITING:
            self._causes[number] = cause

    def rewind(self, position: int) -> None:
        self._causes = {n: cause for n, cause in self._causes.items() if n < position}

    def outstanding(self, entries: Sequence[Entry]) -> list[tuple[Entry, Fault]]:
        """Given all the target's calls, the timeouts that nothing made up for."""
        return [
            (entries[number], timeout_of(entries[number], cause))
            for number, cause in self._causes.items()
            if not self._is_made_up_for(number, entries)
        ]

    def _is_made_up_for(self, number: int, entries: Sequence[Entry]) -> bool:
        late, may_be_hedged = entries[number], self._causes[number] == STOPPED_WAITING
        messages = late.body.conversation if may_be_hedged else None
        return any(
            later.signature == late.signature or (messages and later.body.conversation == messages)
            for position, later in enumerate(entries[number + 1 :], number + 1)
            if later.is_answered and position not in self._causes
        )


def timeout_of(entry: Entry, cause: str) -> Fault:
    model = f", for {entry.request.model}," if entry.request.model else ""
    return entry.outage(f"{described(entry.request)}{model} failed ({cause})")
