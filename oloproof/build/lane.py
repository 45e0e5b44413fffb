"""One plan's share of a build. Variants and a git baseline are lanes, all on the same pools."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from oloproof.build.call_account import CallAccount
from oloproof.build.ledger import Ledger
from oloproof.build.recorder import Recorder
from oloproof.build.reporter import Reporter
from oloproof.config.dataset.blocks import Block
from oloproof.core.runs import Run
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey, is_wanted
from oloproof.plan.targets import Row


@dataclass(eq=False)
class Lane:
    """A plan, with everything that its build writes to."""

    plan: Plan
    survey: Survey
    run: Run
    account: CallAccount
    recorder: Recorder
    ledger: Ledger
    reporter: Reporter

    def __post_init__(self) -> None:
        self.guard = self.plan.preparation.guard

    @property
    def is_held(self) -> bool:
        """Whether it is a baseline that has borrowed, for which nothing more is paid."""
        return self.guard is not None and self.guard.has_borrowed


@dataclass(slots=True, eq=False)
class OpenBlock:
    """A block of cases whose rows are being built."""

    lane: Lane
    block: Block
    rows: list[Row]
    unfinished: int


@dataclass(slots=True)
class OpenRow:
    """One replicate of a case, with a count of its unfinished targets."""

    row: Row
    block: OpenBlock
    unfinished: int = 1


class Rows:
    """The wanted rows of several lanes, taken in turn. A block is expanded when it is reached."""

    def __init__(self) -> None:
        self._open: list[OpenBlock] = []

    def of(self, lanes: Sequence[Lane]) -> Iterator[OpenRow]:
        each = [self._of(lane) for lane in lanes]
        return each[0] if len(each) == 1 else filter(None, chain.from_iterable(zip_longest(*each)))

    def finish(self, opened: OpenRow) -> None:
        """One more piece of the row's work is done. The last closes it, and perhaps its block."""
        opened.unfinished -= 1
        if opened.unfinished:
            return
        block = opened.block
        if block.lane.reporter.is_active:
            block.lane.reporter.row_done(opened.row)
        block.unfinished -= 1
        if not block.unfinished:
            self._close(block)

    def open(
        self, lane: Lane, block: Block, rows: list[Row], wanted: int | None = None
    ) -> OpenBlock:
        """Start on a block.

        It is closed once the `wanted` number of its rows, by default all, have finished.
        """
        self._open.append(OpenBlock(lane, block, rows, len(rows) if wanted is None else wanted))
        return self._open[-1]

    def close_all(self) -> None:
        for block in [*self._open]:
            self._close(block)

    def _close(self, block: OpenBlock) -> None:
        self._open.remove(block)
        block.lane.ledger.close(block.block, block.rows)

    def _of(self, lane: Lane) -> Iterator[OpenRow]:
        for block in lane.plan.unsettled:
            if lane.is_held:
                return
            rows = lane.plan.expand(block)
            if wanted := rows if lane.plan.selection.whole else [*filter(is_wanted, rows)]:
                opened = self.open(lane, block, rows, len(wanted))
                yield from (OpenRow(row, opened) for row in wanted)
