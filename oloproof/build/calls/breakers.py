"""Spots the answers that a circuit breaker may have given, with no call, during an outage."""

from collections import Counter

from oloproof.build.calls.tape import Tape
from oloproof.core.records import Failure

_HINT = "Your code may have skipped the call, as a circuit breaker does. Run again."


class DownModels:
    """The models whose outage has made a target missing, and which have not answered since."""

    def __init__(self) -> None:
        self.failures: Counter[str] = Counter()  # By model, the targets that it has made missing.
        self._usual: set[str | None] | None = None  # Those that every target with calls has asked.

    def review(self, tape: Tape | None, at_start: Counter[str] | None) -> Failure | None:
        """Learn from a finished target, and give its failure if it may have skipped a model.

        `at_start` is `failures` as it was then. A target that had an answer from another model may
        simply not need this one, unless every other target did.
        """
        asked = tape.models_asked if tape else set()
        has_chat = tape is not None and any(entry.request.is_chat for entry in tape.finished)
        for model, targets in (self.failures | (at_start or Counter())).items():
            is_usual = targets > 1 and model in (self._usual or ())
            if model not in asked and (is_usual or not has_chat):
                cause = f"it did not call the model {model}, which had just had an outage"
                return Failure(cause, hint=_HINT, transient=True)
        if tape is not None and asked:
            self._usual = asked if self._usual is None else self._usual & asked
            for entry in tape.paid:
                self.failures.pop(entry.request.model or "", None)
            self.failures.update({fault.model for fault in tape.faults.values() if fault.model})
        return None
