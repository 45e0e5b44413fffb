"""Spots the answers that an application may have given while it remembered an outage.

A circuit breaker does that, and so does an index that is built, or not, on its first use.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass

from oloproof.build.calls.tape import Tape
from oloproof.core.records import Failure, Outcome

_HINT = "Your code may have skipped the call, as a circuit breaker does. Run again."


@dataclass(slots=True)
class _Outage:
    """One service's outage, as one process met it. Times are those of `Outages.now`."""

    last_failure: int
    ended: float = math.inf


class Outages:
    """Remembers, for each process, the services whose outage has made a target missing."""

    def __init__(self) -> None:
        self.now = 0  # Counts the targets that have been learnt from.
        self._outages: dict[Hashable, dict[str, _Outage]] = {}
        self._hiders: set[Hashable] = set()

    def learn(self, tape: Tape, outcome: Outcome, started: int) -> None:
        """Learn from a target's own `outcome`, before its tape has had a say in that.

        Only a call that got past a breaker shows it to be closed, and not one that was in flight.
        """
        self.now += 1
        process = _process_of(outcome)
        for service, outage in self._outages.get(process, {}).items():
            if started >= outage.last_failure and service in tape.services_heard:
                outage.ended = min(outage.ended, self.now)
        for service in services_down(tape):
            self._outages.setdefault(process, {})[service] = _Outage(self.now)
        if outcome.failure is None and tape.outage:
            self._hiders.add(process)

    def skipped(self, tape: Tape | None, outcome: Outcome, started: int) -> Failure | None:
        """The failure of a target that did not ask a service which its process knew to be down."""
        for service, outage in self._outages.get(_process_of(outcome), {}).items():
            if outage.ended > started and not (tape and service in tape.services_asked):
                name = service if "://" in service else f"the model {service}"
                cause = f"it did not call {name}, which had just had an outage"
                return Failure(cause, hint=_HINT, transient=True)
        return None

    def was_hidden_before(self, outcome: Outcome) -> bool:
        """Whether the code has caught an outage in the process that gave this outcome."""
        return _process_of(outcome) in self._hiders


def services_down(tape: Tape) -> set[str]:
    return {fault.service for fault in tape.faults.values() if fault.service}


def _process_of(outcome: Outcome) -> Hashable:
    return outcome.prefix and outcome.prefix.trace, outcome.server
