"""Prices and budgets."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oloproof.core.records import Usage

_DATE = re.compile(r"[-@](20\d\d-\d\d-\d\d|20\d{6})$")


class Pricing(NamedTuple):
    """The prices of models, from the config."""

    per_million: dict[str, tuple[float, float]]  # By model: input, output.
    cached_per_million: Mapping[str, float] = {}  # Without one, cached input costs as other input.

    def listed_as(self, model: str | None) -> str | None:
        """The name whose price covers this model: its own, or its own without a date."""
        names = (model or "", _DATE.sub("", model or ""))
        return next((name for name in names if name in self.per_million), None)

    def cost(self, calls: Sequence[Usage]) -> float | None:
        """The cost of these calls, or None if any is unknown. An unknown price is never zero."""
        total = 0.0
        for call in calls:
            if (cost := self._priced(call) if call.cost_usd is None else call.cost_usd) is None:
                return None
            total += cost
        return total if calls else None

    def unlisted(self, calls: Sequence[Usage]) -> set[str]:
        """The models among these calls that lack a price."""
        unpriced = (call.model for call in calls if call.cost_usd is None)
        return {model for model in unpriced if model and not self.listed_as(model)}

    def _priced(self, call: Usage) -> float | None:
        name = self.listed_as(call.model)
        if name is None or (call.input_tokens is None and call.output_tokens is None):
            return None
        (for_input, for_output), given = self.per_million[name], call.input_tokens or 0
        cached = min(call.cached_tokens or 0, given) if name in self.cached_per_million else 0
        input_cost = (given - cached) * for_input + cached * self.cached_per_million.get(name, 0)
        return (input_cost + (call.output_tokens or 0) * for_output) / 1e6


class Budget(NamedTuple):
    """The most that one build may spend."""

    model_calls: int | None = None
    tokens: int | None = None
    usd: float | None = None


def total_usage(calls: Sequence[Usage], pricing: Pricing) -> Usage:
    """The calls' tokens and cost together. One call whose usage is unknown makes it all unknown."""
    if any(call[1:4] == (None, None, None) for call in calls):
        return Usage()
    inputs = [call.input_tokens for call in calls if call.input_tokens is not None]
    outputs = [call.output_tokens for call in calls if call.output_tokens is not None]
    return Usage(
        None,
        sum(inputs) if inputs else None,
        sum(outputs) if outputs else None,
        pricing.cost(calls),
    )
