"""What is shown while a build runs: its causes, what user code prints, and running counts."""

from collections import Counter
from collections.abc import Iterator

from oloproof.build.events import Listener
from oloproof.core.metrics import MetricKind
from oloproof.core.records import Cell, Status
from oloproof.core.runs import SYSTEM, Run, Spend
from oloproof.evaluators.base import Evaluator
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey
from oloproof.plan.targets import Target
from oloproof.report.causes import cause_lines
from oloproof.report.screen import Screen, one_line
from oloproof.stats.interval import Interval
from oloproof.stats.rates import wilson_interval

_MOST_CAUSES = 3


class Narrator(Listener):
    """Says why there is work to do, and passes on what user code prints."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen

    def waiting(self) -> None:
        import rich.table  # noqa: F401  # A run ends with tables, and this import is slow.

    def notice(self, text: str) -> None:
        self.screen.line(text)

    def preparing(self, plan: Plan, target: Target, cause: str) -> None:
        side = f" for {one_line(plan.graph.variant)}" if plan.graph.variant else ""
        if target.step.action.workspace.commit:
            side = " for the baseline"
        self.screen.line(f"Running {target.name}{side}: {one_line(cause)}")

    def planned(self, plan: Plan, survey: Survey) -> None:
        if plan.selection.whole and survey.stale[SYSTEM]:
            for name, step in plan.steps.items():
                unused = not survey.fresh[name] + survey.at_most(name)
                if (
                    unused
                    and not step.needs_baseline
                    and isinstance(evaluator := step.action, Evaluator)
                ):
                    first = next(plan.evidence.cases(plan.dataset.digests))
                    self.screen.line(f"Note: {evaluator.idle_warning(first)}", "yellow")
        for target in plan.preparation.targets.values():
            if plan.selection.asks_for(target.step.spec) and not target.built:
                self.screen.line(f"{target.name} is up to date.")
        if lines := cause_lines(survey):
            rest = len(lines) - _MOST_CAUSES
            more = f"; and {rest} more (`oloproof explain` lists them)" if rest > 0 else ""
            which = f"{one_line(plan.graph.variant)}, " if plan.graph.variant else ""
            causes = "; ".join(lines[:_MOST_CAUSES]) + more
            self.screen.line(f"Building {which}{causes.replace('`inputs`.;', '`inputs`;')}")

    def printed(self, text: str) -> None:
        self.screen.raw(text)


class Counts(Narrator):
    """Keeps the provisional figures. Nothing stops or decides on them."""

    def __init__(self, screen: Screen) -> None:
        super().__init__(screen)
        self.total = self.done = self.cached = self.errors = 0
        self.idle = True
        self._plans = 0
        self.spent = Spend()
        self._verdicts: dict[str, Counter[bool | None]] = {}

    def planned(self, plan: Plan, survey: Survey) -> None:
        super().planned(plan, survey)
        self.total, self.idle = self.total + survey.rows, self.idle and survey.idle
        self._plans += 1

    def started(self, run: Run) -> None:
        if self._plans == 1:  # A rate over several variants together would mean nothing.
            self._verdicts = {m.name: Counter() for m in run.metrics if m.kind == MetricKind.RATE}

    def executed(self, case_id: str, replicate: int, cell: Cell, cached: bool) -> None:
        self.cached += cached
        self._count(cell, cached)

    def judged(
        self, case_id: str, replicate: int, criterion: str, cell: Cell, cached: bool
    ) -> None:
        if cell.result is not None:
            self._count(cell, cached)
        if criterion in self._verdicts and cell.status != Status.NOT_APPLICABLE:
            self._verdicts[criterion][None if cell.value is None else bool(cell.value)] += 1

    def user_spent(self, cell: Cell) -> None:
        self.spent.count(cell)

    def case_done(self) -> None:
        self.done += 1

    def provisional(self) -> Iterator[tuple[str, int, int, int, Interval]]:
        """Each pass/fail metric's name, passes, observed and missing cases, and interval."""
        for name, verdicts in self._verdicts.items():
            passes, observed = verdicts[True], verdicts[True] + verdicts[False]
            yield name, passes, observed, verdicts[None], wilson_interval(passes, observed)

    def _count(self, cell: Cell, cached: bool) -> None:
        self.errors += cell.status != Status.OK
        if not cached:
            self.spent.count(cell)
