"""Feeds a build its rows in a random order, until the gate is settled."""

import time
from collections.abc import Iterator, Sequence
from typing import Protocol

from oloproof.build.cells import cell_of
from oloproof.build.lane import Lane, OpenRow, Rows
from oloproof.core.records import Case, Chunk
from oloproof.core.runs import Run
from oloproof.plan.targets import Row

_GROWTH = 1.1
_IDLE_SHARE = 20  # A build that waits for calls is looked at this many times a look's own duration.


class Settler(Protocol):
    """Decides the order of the cases, and when the gate is settled."""

    def rank(self, run: Run, case: Case) -> str:
        """A case's place in the order. `run` is the first lane's."""

    def is_settled(self, lanes: Sequence[tuple[Run, list[Chunk]]]) -> bool:
        """Whether the unbuilt cases could hardly change the gate, given the results so far."""


class EarlyFeed:
    """Gives the scheduler rows until the gate is settled.

    Rows that are already open are always finished, since their calls are being paid for.
    """

    def __init__(self, settler: Settler, lanes: Sequence[Lane]) -> None:
        self._settler = settler
        self._lanes = lanes
        self._expanded: dict[Lane, dict[str, list[Row]]] = {}

    @property
    def left_any_unbuilt(self) -> bool:
        blocks = (
            rows
            for lane, each in self._expanded.items()
            if not lane.is_held
            for rows in each.values()
        )
        return any(_is_unbuilt(row) for rows in blocks for row in rows)

    def of(self, rows: Rows, lanes: Sequence[Lane]) -> Iterator[OpenRow]:
        waiting = []
        for lane in lanes:
            expanded = self._expanded[lane] = {}
            for block in lane.plan.unsettled:
                opened = rows.open(lane, block, lane.plan.expand(block))
                expanded[block.digest] = opened.rows
                waiting += [OpenRow(row, opened) for row in opened.rows]
        lead = self._lanes[0].run
        waiting.sort(key=lambda each: self._settler.rank(lead, next(filter(None, each.row)).case))
        started, due_count, due_time = 0, 0.0, 0.0
        for each in waiting:
            if each.block.lane.is_held:
                continue
            if _is_unbuilt(each.row):
                if started >= due_count or time.monotonic() >= due_time:
                    began = time.monotonic()
                    if self._settler.is_settled([*map(self._standing, self._expanded)]):
                        return
                    due_count = started * _GROWTH + 4
                    due_time = began + _IDLE_SHARE * (time.monotonic() - began)
                started += 1
            yield each

    def _standing(self, lane: Lane) -> tuple[Run, list[Chunk]]:
        plan, chunks = lane.plan, []
        for block in plan.dataset.digests:
            if (rows := self._expanded[lane].get(block)) is None:
                chunks.append(plan.evidence.chunk(plan.manifests[block].chunk))
            else:
                columns = {
                    step.name: [cell_of(row[step.column], plan.graph.pricing) for row in rows]
                    for step in plan.columns
                }
                chunks.append(Chunk.of(block, columns))
        return lane.run, chunks


def _is_unbuilt(row: Row) -> bool:
    return any(target and not (target.result or target.implied) for target in row)
