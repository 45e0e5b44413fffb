"""What this build has spent, against its budget."""

from collections.abc import Sequence

from oloproof.core.money import Budget, Pricing
from oloproof.core.records import Outcome, Usage
from oloproof.core.values import count


class Meter:
    """Counts calls, tokens and cost against the budget.

    A call's tokens are known only when it ends, so those in flight may pass the limit.
    """

    def __init__(self, budget: Budget, pricing: Pricing) -> None:
        self._budget = budget
        self._pricing = pricing
        self.is_unlimited = budget == Budget()
        self._calls = self._reserved = self._tokens = 0
        self._usd = 0.0
        self._uncounted = self._unpriced = 0

    def refusal(self) -> str | None:
        """Why no further call may start."""
        if self.is_unlimited:
            return None
        spent = (self._calls, self._tokens, round(self._usd, 9))
        for name, limit, used in zip(Budget._fields, self._budget, spent, strict=True):
            if limit is not None and used >= limit:
                return f"budget.{name} ({limit:g}) was reached"
        return None

    def is_fully_reserved(self) -> bool:
        """Whether running targets hold all the calls that are left, which they may yet release."""
        limit = self._budget.model_calls
        return limit is not None and self._calls < limit <= self._calls + self._reserved

    def reserve(self) -> None:
        """Hold one call for a target. It counts as that one call if none of its own is seen."""
        self._reserved += 1

    def release(self) -> None:
        self._reserved -= 1

    def count_calls(self, number: int) -> None:
        self._calls += number

    def count_usage(self, usage: Sequence[Usage], sign: int = 1) -> None:
        for call in () if self.is_unlimited else usage:
            cost = self._pricing.cost([call])
            self._usd += sign * (cost or 0)
            self._tokens += sign * ((call.input_tokens or 0) + (call.output_tokens or 0))
            self._unpriced += sign * (cost is None)
            self._uncounted += sign * (call.input_tokens is None and call.output_tokens is None)

    def count_unobserved(self, outcome: Outcome | None, was_reserved: bool) -> None:
        """Count a target whose calls were not seen, by the usage that it reported."""
        self._reserved -= was_reserved
        if outcome is not None and not self.is_unlimited:
            self._calls += max(len(outcome.usage), was_reserved)
            is_silent = was_reserved and outcome.failure is None and not outcome.usage
            self.count_usage([Usage()] if is_silent else outcome.usage)

    def correct(self, observed: Sequence[Usage], billed: Sequence[Usage]) -> None:
        """Put what a target reported in the place of what was observed."""
        self._calls += max(0, len(billed) - len(observed))
        self.count_usage(observed, -1)
        self.count_usage(billed)

    def warnings(self) -> list[str]:
        found = []
        if self._budget.usd is not None and self._unpriced:
            found.append(
                f"budget.usd cannot see the cost of {count(self._unpriced, 'call')}, whose price "
                "is unknown. List the model under `pricing`, and have the system report its usage."
            )
        if self._budget.tokens is not None and self._uncounted:
            found.append(
                f"budget.tokens cannot see {count(self._uncounted, 'call')} that reported no "
                "tokens. Have the system report its usage."
            )
        return found
