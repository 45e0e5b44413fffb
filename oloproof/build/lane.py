"""One plan's share of a build. An experiment has a lane for each variant, all on the same pools."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from oloproof.build.ledger import Ledger
from oloproof.config.dataset.index import Block
from oloproof.core.runs import Run
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey
from oloproof.plan.targets import Row


@dataclass(eq=False)
class Lane:
    plan: Plan
    survey: Survey
    run: Run
    ledger: Ledger


@dataclass(slots=True, eq=False)
class OpenBlock:
    lane: Lane
    block: Block
    rows: list[Row]
    unfinished: int


@dataclass(slots=True)
class OpenRow:
    row: Row
    block: OpenBlock
    unfinished: int = 1


class Rows:
    """The wanted rows of every lane, taken in turn. A block is expanded when it is reached."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        self._lanes = lanes
        self._open: list[OpenBlock] = []

    def __iter__(self) -> Iterator[OpenRow]:
        each = [self._of(lane) for lane in self._lanes]
        return each[0] if len(each) == 1 else filter(None, chain.from_iterable(zip_longest(*each)))

    def close(self, block: OpenBlock) -> None:
        self._open.remove(block)
        block.lane.ledger.close(block.block, block.rows)

    def close_all(self) -> None:
        for block in [*self._open]:
            self.close(block)

    def _of(self, lane: Lane) -> Iterator[OpenRow]:
        for block in lane.plan.unsettled:
            rows = lane.plan.expand(block)
            if wanted := [row for row in rows if row.execution.wanted]:
                self._open.append(opened := OpenBlock(lane, block, rows, len(wanted)))
                yield from (OpenRow(row, opened) for row in wanted)
