"""A target's cell: its place in a run, with its usage priced."""

from collections.abc import Sequence

from oloproof.core.canonical import digest
from oloproof.core.money import Pricing, total_usage
from oloproof.core.records import Cell, Result, Status, Usage
from oloproof.plan.targets import Target

_EXCLUDED = Cell(Status.NOT_APPLICABLE)
_NOT_BUILT = Cell(Status.NOT_BUILT)


def cell_of(target: Target | None, pricing: Pricing) -> Cell:
    if target is None:
        return _EXCLUDED
    if (result := target.result) is None:
        return target.implied or _NOT_BUILT
    value = target.value if target.step.spec.threshold else result.value
    cell = Cell(result.status, result.id, value, result.latency_ms)
    return with_usage(cell, result.usage, pricing) if result.usage else cell


def paid_cell_of(target: Target | None, pricing: Pricing) -> Cell:
    """The same, without the usage of the model calls that were replayed."""
    cell = cell_of(target, pricing)
    return with_usage(cell, target.bill.paid, pricing) if target and target.bill else cell


def with_usage(cell: Cell, calls: Sequence[Usage], pricing: Pricing) -> Cell:
    input_tokens, output_tokens, cost_usd = total_usage(calls, pricing)[1:4]
    return cell._replace(input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost_usd)


def sample_of(answer: Result | None) -> str:
    """A digest of an answer and of the stored model calls that it came from."""
    if answer is None or answer.status != Status.OK or (observed := answer.observed) is None:
        return ""
    if observed.is_partial or not observed.has_chat:
        return ""
    calls = [sorted(observed.calls), observed.user_calls]
    return digest([calls, answer.output_digest, answer.artifacts_digest])[:16]
