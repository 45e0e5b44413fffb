"""One case of a run, with everything that was stored for it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from oloproof.core.calls import Call
from oloproof.core.records import Case, Cell, Payload, Status
from oloproof.core.verdicts import ITEMS


class Stored(NamedTuple):
    """A target's cell, with its stored payload."""

    cell: Cell
    payload: Payload
    score: float | None = None  # What a threshold made the verdict of.


class CaseDetail(NamedTuple):
    """One replicate of a case, with its answer and its verdicts."""

    case: Case
    replicate: int
    execution: Stored
    judgments: dict[str, Stored]


class CaseCalls(NamedTuple):
    """A case, with its model calls if they were observed."""

    detail: CaseDetail
    calls: Sequence[Call] | None  # The system's. None if they were not observed.


def items_of(stored: Stored) -> list[dict[str, Any]]:
    """What each assertion found, if this is the verdict of an `assertions` evaluator."""
    return list((stored.payload.artifacts or {}).get(ITEMS, ()))


def went_wrong(cell: Cell) -> bool:
    return cell.value is False or cell.status in (Status.ERROR, Status.TIMEOUT)


class SideBySide(NamedTuple):
    """One case in several runs. Of a run's replicates, one that went wrong stands for it."""

    case: Case
    answers: dict[str, CaseDetail]
    regressed: Mapping[str, Sequence[str]]  # By side, the criteria on which it did.
