"""All that is known about a run once it has been decided. Every report is a view of this."""

from dataclasses import dataclass
from typing import NamedTuple

from oloproof.core.borrowing import Borrowed
from oloproof.core.metrics import Metric
from oloproof.core.runs import Run, RunStatus
from oloproof.errors import Exit
from oloproof.policy.decision import Decision
from oloproof.policy.metrics import Measured
from oloproof.policy.pairing import Paired


class Comparison(NamedTuple):
    """The differences between a run and its baseline."""

    id: str
    baseline: Run
    paired: Paired
    refused: dict[str, str]  # Why each of these metrics cannot be compared.
    confidence: float
    changes: list[str]  # What is known to differ between the two systems.
    measured: Measured  # The baseline by itself.


@dataclass(frozen=True)
class Assessment:
    """A run with its measurements, its decision and any comparison."""

    run: Run
    measured: Measured
    confidence: float
    decision: Decision | None = None  # None where there is no policy.
    comparison: Comparison | None = None
    notes: tuple[str, ...] = ()
    undecidable: bool = False  # It has a policy, which can no longer be applied. A note says why.

    def metric(self, name: str) -> Metric:
        return self.run.metric(name)

    @property
    def borrowed(self) -> tuple[Borrowed, ...]:
        """What keeps the baseline from standing for its commit, if anything does."""
        return self.comparison.baseline.borrowed if self.comparison else ()

    @property
    def exit_code(self) -> Exit:
        if self.decision is not None:
            return self.decision.exit_code
        if self.undecidable:
            return Exit.USAGE
        runs = [self.run, self.comparison.baseline] if self.comparison else [self.run]
        finished = all(run.status in (RunStatus.BUILT, RunStatus.DECIDED) for run in runs)
        return Exit.OK if finished else Exit.UNFINISHED
