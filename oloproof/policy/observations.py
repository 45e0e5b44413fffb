"""A stored run, read one case at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from oloproof.core.metrics import Metric
from oloproof.core.records import Case, Cell, Chunk, Payload, Status
from oloproof.core.runs import Run
from oloproof.core.values import brief
from oloproof.errors import UsageError
from oloproof.expr import Expression, ExpressionError

Values = list[float | None]
"""One for each replicate, and None where it is missing."""


class Records(Protocol):
    """What the policy needs from the store."""

    def chunk(self, digest: str) -> Chunk: ...

    def block(self, digest: str) -> list[Case]: ...

    def payload(self, result_id: int) -> Payload: ...


class Observation(NamedTuple):
    """One case of a run, with the cells of all its replicates."""

    case: Case
    chunk: Chunk
    replicates: slice

    def executions(self) -> list[Cell]:
        return self.chunk.executions[self.replicates]

    def samples(self) -> Sequence[str]:
        """Empty unless every replicate's model calls were all seen."""
        found = self.chunk.samples[self.replicates]
        return found if all(found) else ()

    def judgments(self, criterion: str) -> list[Cell]:
        return self.chunk.judgments[criterion][self.replicates]

    def values(self, metric: Metric) -> Values | None:
        """The case's value in each replicate, or None if it is excluded from the metric."""
        if metric.source is not None:
            return [_used(cell, metric.source) for cell in self.executions()]
        cells = self.judgments(metric.criterion)
        if cells[0].status == Status.NOT_APPLICABLE:
            return None
        return [cell.value for cell in cells]


ANY_CASE = Case("", None, None, {}, None, "", "", "")


def observations(run: Run, records: Records) -> Iterator[Observation]:
    each = run.replicates
    for chunk in map(records.chunk, run.chunks):
        for index, case in enumerate(records.block(chunk.block)):
            yield Observation(case, chunk, slice(index * each, (index + 1) * each))


def column(chunk: Chunk, metric: Metric) -> list[tuple[float | None] | None]:
    """Each case's `values`, for a run without replicates. The dataset need not be read."""
    if metric.source is not None:
        return [(_used(cell, metric.source),) for cell in chunk.executions]
    excluded = Status.NOT_APPLICABLE
    cells = chunk.judgments[metric.criterion]
    return [None if cell.status == excluded else (cell.value,) for cell in cells]


def _used(cell: Cell, source: str) -> float | None:
    return getattr(cell, source) if cell.status == Status.OK else None


def selects(where: Expression | None, case: Case) -> bool:
    try:
        return where is None or where.selects(case.scope())
    except ExpressionError as error:
        assert where is not None
        raise UsageError(f"where: {where.text}, on the case {brief(case.id)}: {error}") from None
