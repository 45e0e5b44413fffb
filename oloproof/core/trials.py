"""What one `try` found."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oloproof.core.details import CaseDetail, went_wrong
from oloproof.core.records import Status
from oloproof.core.runs import Run
from oloproof.errors import Exit


class Trial(NamedTuple):
    """The cases that `try` built, beside their earlier results."""

    run: Run  # It has the spend and the errors, and is not stored.
    details: Sequence[CaseDetail]
    earlier: Mapping[tuple[str, int], CaseDetail]  # By id and replicate.
    from_a_run: frozenset[str] = frozenset()  # The ids that are set beside the latest run instead.

    @property
    def exit_code(self) -> Exit:
        if self.run.stopped_by:
            return Exit.UNFINISHED
        return Exit.OK if all(map(has_passed, self.details)) else Exit.FAIL


def has_passed(detail: CaseDetail) -> bool:
    """Whether it has an answer, and no verdict on it failed or is missing."""
    verdicts = (stored.cell for stored in detail.judgments.values())
    return detail.execution.cell.status == Status.OK and not any(
        went_wrong(cell) or cell.status == Status.NOT_BUILT for cell in verdicts
    )


def has_verdict(detail: CaseDetail) -> bool:
    """Whether any evaluator passed or failed it. A score does neither."""
    return any(isinstance(stored.cell.value, bool) for stored in detail.judgments.values())


def is_unfinished(detail: CaseDetail) -> bool:
    """Whether the build was stopped before it had this case's answer and verdicts."""
    cells = (stored.cell for stored in (detail.execution, *detail.judgments.values()))
    return any(cell.status == Status.NOT_BUILT for cell in cells)
