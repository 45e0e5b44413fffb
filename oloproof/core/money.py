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


def total_usage(calls: Sequence[Usage], pricing: Pricing) -> Usage:
    """The calls' tokens and cost together. One call whose usage is unknown makes it all unknown."""
    if any(call[1:] == (None, None, None) for call in calls):
        return Usage()
    inputs = [call.input_tokens for call in calls if call.input_tokens is not None]
    outputs = [call.output_tokens for call in calls if call.output_tokens is not None]
    return Usage(
        None,
        sum(inputs) if inputs else None,
        sum(outputs) if outputs else None,
        pricing.cost(calls),
    )
