"""What this build has spent, against its budget."""

from collections.abc import Sequence

from oloproof.core.money import Budget, Pricing
from oloproof.core.records import Usage
from oloproof.core.values import count


class Meter:
    """A call's tokens are known only when it ends, so those in flight may pass the limit."""

    def __init__(self, budget: Budget, pricing: Pricing) -> None:
        self._budget = budget
        self._pricing = pricing
        self._unlimited = budget == Budget()
        self._calls = self._tokens = 0
        self._usd = 0.0
        self._uncounted = self._unpriced = 0

    def refusal(self) -> str | None:
        """Why no further call may start."""
        if self._unlimited:
            return None
        spent = (self._calls, self._tokens, round(self._usd, 9))
        for name, limit, used in zip(Budget._fields, self._budget, spent, strict=True):
            if limit is not None and used >= limit:
                return f"budget.{name} ({limit:g}) was reached"
        return None

    def begin(self, paid: bool) -> None:
        self._calls += paid

    def end(self, usage: Sequence[Usage], *, begun: bool, answered: bool) -> None:
        if self._unlimited:
            return
        self._calls += max(0, len(usage) - begun)
        for call in usage or [Usage()] * (begun and answered):
            cost = self._pricing.cost([call])
            self._usd += cost or 0
            self._tokens += (call.input_tokens or 0) + (call.output_tokens or 0)
            self._unpriced += cost is None
            self._uncounted += call.input_tokens is None and call.output_tokens is None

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
