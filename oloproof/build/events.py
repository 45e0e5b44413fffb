"""What a build says as it goes."""

from oloproof.core.records import Cell
from oloproof.core.runs import Run
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey
from oloproof.plan.targets import Target


class Listener:
    """Receives a build's events. Each method does nothing until a view overrides it."""

    def wants_cases(self) -> bool:
        """Whether to report each target. For cached ones that means reading them all."""
        return False

    def notice(self, text: str) -> None:
        """Something that the user should know now, such as why nothing is happening."""

    def preparing(self, plan: Plan, target: Target, cause: str) -> None:
        """A prepare step is about to run."""

    def planned(self, plan: Plan, survey: Survey) -> None: ...

    def started(self, run: Run) -> None: ...

    def printed(self, text: str) -> None:
        """User code wrote this to stdout or stderr."""

    def executed(self, case_id: str, replicate: int, cell: Cell, cached: bool) -> None: ...

    def judged(
        self, case_id: str, replicate: int, criterion: str, cell: Cell, cached: bool
    ) -> None: ...

    def user_spent(self, cell: Cell) -> None:
        """The simulated user's model has answered a call."""

    def case_done(self) -> None:
        """One replicate of a case has its answer and all its verdicts."""

    def built(self) -> None:
        """No more targets will be reported, however the build ended."""

    def waiting(self) -> None:
        """The job is about to wait for another process, so work done now costs no time."""

    def analysing(self) -> None: ...

    @property
    def gone(self) -> bool:
        """Whether its reader has left, as after `| head`."""
        return False
