"""Plans the steps that compare two finished runs' answers. Every other target is as it was."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oloproof.core.records import Cell, Status
from oloproof.plan.targets import Row
from oloproof.store.evidence import Evidence


class Sides(NamedTuple):
    """The stored results of the two runs that are compared."""

    chunks: Mapping[str, str]  # The candidate's, by block.
    baseline: Mapping[str, Sequence[Cell]]  # The answers of each case's partner, by the case's id.


def pin(sides: Sides, block: str, rows: list[Row], evidence: Evidence) -> None:
    """Give the rows the results that the two runs have. A case with no partner is excluded."""
    chunk = evidence.chunk(sides.chunks[block])
    for row, cells in zip(rows, zip(*chunk.columns, strict=True), strict=True):
        for column, (target, cell) in enumerate(zip(row, cells, strict=True)):
            if target is None:
                continue
            if not target.step.needs_baseline:
                target.wanted, target.implied = False, cell
                target.result = evidence.results.get(cell.result) if cell.result else None
            elif theirs := sides.baseline.get(target.case.id):
                other = theirs[(target.replicate - 1) % len(theirs)]
                if other.result and other.status == Status.OK:
                    target.baseline = evidence.results.get(other.result)
            else:
                row[column] = None
