"""Spots the answers that a circuit breaker may have given, with no call, during an outage."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

from oloproof.build.calls.entries import ANY_MODEL
from oloproof.build.calls.tape import Tape
from oloproof.core.records import Failure, Outcome

_HINT = "Your code may have skipped the call, as a circuit breaker does. Run again."


@dataclass(slots=True)
class _Outage:
    """One model's outage, as one process met it. Times are those of `DownModels.now`."""

    last_failure: int
    targets: int = 0  # Those that it has made missing.
    ended: float = math.inf


class DownModels:
    """Remembers, for each process, the models whose outage has made a target missing."""

    def __init__(self) -> None:
        self.now = 0  # Counts the targets that have been reviewed.
        self.outages: dict[Hashable, dict[str, _Outage]] = {}
        self._usual: set[str | None] | None = None  # Those that every target with calls has asked.

    def review(self, tape: Tape | None, outcome: Outcome, started: int) -> Failure | None:
        """Learn from a finished target, and give its failure if it may have skipped a model.

        A target that had an answer from another model may simply not need this one, unless every
        other target did.
        """
        self.now += 1
        process = (outcome.prefix and outcome.prefix.trace, outcome.server)
        asked = tape.models_asked if tape else set()
        for model, outage in self.outages.get(process, {}).items():
            has_chat = tape is not None and any(each.request.is_chat for each in tape.finished)
            is_usual = outage.targets > 1 and model in (self._usual or ())
            if outage.ended > started and model not in asked and (is_usual or not has_chat):
                name = "its model" if model == ANY_MODEL else f"the model {model}"
                cause = f"it did not call {name}, which had just had an outage"
                return Failure(cause, hint=_HINT, transient=True)
        if asked:
            self._usual = asked if self._usual is None else self._usual & asked
        if tape is not None:
            self._learn(tape, process, started)
        return None

    def _learn(self, tape: Tape, process: Hashable, started: int) -> None:
        """Only a call that got past the breaker shows it to be closed, and not one in flight."""
        for model, outage in self.outages.get(process, {}).items():
            paid = (each.request for each in tape.paid if each.is_applications)
            is_answered = any(model in (request.model, ANY_MODEL) for request in paid)
            if is_answered and started >= outage.last_failure:
                outage.targets, outage.ended = 0, min(outage.ended, self.now)
        for model in {fault.model for fault in tape.faults.values() if fault.model}:
            outage = self.outages.setdefault(process, {}).setdefault(model, _Outage(self.now))
            outage.targets += 1
            outage.last_failure, outage.ended = self.now, math.inf
