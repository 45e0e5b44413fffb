"""Spots the answers that an application may have given while it remembered an outage.

A circuit breaker does that, and so does an index that is built, or not, on its first use.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from oloproof.build.calls.tape import Tape
from oloproof.core.records import Failure, Outcome

_HINT = "Your code may have skipped the call, as a circuit breaker does. Run again."


@dataclass(slots=True)
class _Outage:
    """A time in which one service failed. Times are those of `Outages.now`."""

    last_failure: int
    ended: float = math.inf
    # The services that a target may use in its place, as those of other targets did. None stands
    # for using none. A target that stays within these is only in doubt, and not missing.
    usual: set[str | None] = field(default_factory=set)
    is_refusal: bool = False


class Outages:
    """Remembers the services that have failed in one step, until they answer again.

    An outage that made a target missing is remembered for that target's process. A failure that
    has only just happened, or that a retry made up for, is remembered for every process.
    """

    def __init__(self) -> None:
        self.now = 0  # Counts the failures, and the targets that have been learnt from.
        self._by_process: dict[Hashable, dict[str, _Outage]] = {}
        self._recent: dict[str, _Outage] = {}  # Those that are remembered for every process.
        self._hiders: set[Hashable] = set()
        self._used: set[str | None] = set()  # By the targets that have finished.

    def note(self, model: str, is_refusal: bool, running: Iterable[Tape]) -> None:
        """A call to this model has just failed."""
        self.now += 1
        if (outage := self._recent.get(model)) is None or outage.ended < math.inf:
            usual = self._used.union(*(tape.services_asked for tape in running))
            outage = self._recent[model] = _Outage(self.now, usual=usual, is_refusal=is_refusal)
        outage.last_failure, outage.is_refusal = self.now, outage.is_refusal and is_refusal

    def learn(self, tape: Tape | None, outcome: Outcome, started: int) -> None:
        """Learn from a target's own `outcome`, before its tape has had a say in that.

        Only a call that got past a breaker shows it to be closed, and not one that was in flight.
        """
        self.now += 1
        self._used |= (asked := _services_of(tape))
        if tape is None:
            return
        process, heard = _process_of(outcome), tape.services_heard
        for service, outage in self._recent.items():
            if service in heard:
                outage.usual |= asked
        for service, outage in self._known_to(process):
            if service in heard and started >= outage.last_failure:
                outage.ended = min(outage.ended, self.now)
        for service in {fault.service for fault in tape.faults.values() if fault.service}:
            self._by_process.setdefault(process, {})[service] = _Outage(self.now)
        if outcome.failure is None and tape.outage:
            self._hiders.add(process)

    def failure_of(self, tape: Tape | None, outcome: Outcome, started: int) -> Failure | None:
        """If a target skipped a service during its outage, and did something unusual instead."""
        for service, outage in self._skipped(tape, outcome, started):
            if not (outage.is_refusal or _services_of(tape) <= outage.usual):
                name = service if "://" in service else f"the model {service}"
                cause = f"it did not call {name}, which had just had an outage"
                return Failure(cause, hint=_HINT, transient=True)
        return None

    def may_be_remembered(self, tape: Tape | None, outcome: Outcome, started: int) -> bool:
        """Whether a target skipped a service that had failed, or followed a hidden outage."""
        return _process_of(outcome) in self._hiders or any(self._skipped(tape, outcome, started))

    def _skipped(
        self, tape: Tape | None, outcome: Outcome, started: int
    ) -> Iterator[tuple[str, _Outage]]:
        for service, outage in self._known_to(_process_of(outcome)):
            if outage.ended > started and service not in _services_of(tape):
                yield service, outage

    def _known_to(self, process: Hashable) -> list[tuple[str, _Outage]]:
        return [*self._by_process.get(process, {}).items(), *self._recent.items()]


def _services_of(tape: Tape | None) -> set[str | None]:
    asked = tape.services_asked if tape else set()
    return {*asked} if asked else {None}


def _process_of(outcome: Outcome) -> Hashable:
    return outcome.prefix and outcome.prefix.trace, outcome.server
