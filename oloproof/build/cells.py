"""A target's cell: its place in a run, with its usage priced."""

from oloproof.core.money import Pricing
from oloproof.core.records import Cell, Outcome, Result, Status
from oloproof.plan.targets import Target

_EXCLUDED = Cell(Status.NOT_APPLICABLE)
_NOT_BUILT = Cell(Status.NOT_BUILT)


def cell_of(target: Target | None, pricing: Pricing) -> Cell:
    if target is None:
        return _EXCLUDED
    if (result := target.result) is None:
        return target.implied or _NOT_BUILT
    cell = Cell(result.status, result.id, result.value, result.latency_ms)
    return with_usage(cell, result, pricing) if result.usage else cell


def with_usage(cell: Cell, used: Result | Outcome, pricing: Pricing) -> Cell:
    inputs = [call.input_tokens for call in used.usage if call.input_tokens is not None]
    outputs = [call.output_tokens for call in used.usage if call.output_tokens is not None]
    return cell._replace(
        input_tokens=sum(inputs) if inputs else None,
        output_tokens=sum(outputs) if outputs else None,
        cost_usd=pricing.cost(used.usage),
    )
