"""Prices and budgets."""

from collections.abc import Sequence
from typing import NamedTuple

from oloproof.core.records import Usage


class Pricing(NamedTuple):
    per_million: dict[str, tuple[float, float]]  # By model: input, output.

    def cost(self, calls: Sequence[Usage]) -> float | None:
        """None unless every call's cost is known: an unknown price is never zero."""
        total = 0.0
        for model, input_tokens, output_tokens, cost_usd in calls:
            if cost_usd is None:
                price = self.per_million.get(model or "")
                if price is None or (input_tokens is None and output_tokens is None):
                    return None
                cost_usd = ((input_tokens or 0) * price[0] + (output_tokens or 0) * price[1]) / 1e6
            total += cost_usd
        return total if calls else None


class Budget(NamedTuple):
    model_calls: int | None = None
    tokens: int | None = None
    usd: float | None = None
