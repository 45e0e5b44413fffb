"""The live view, for a terminal only. It leaves nothing behind when the build ends."""

import time

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from oloproof.core.metrics import Metric
from oloproof.core.runs import Run
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey
from oloproof.report import figures
from oloproof.report.progress import Counts
from oloproof.report.screen import Screen, table

CAPTION = "Provisional Wilson estimates over finished cases; not a decision."
_RATE = Metric("")


class LiveView(Counts):
    """Shows a build's progress and its provisional figures."""

    def __init__(self, screen: Screen, main: "LiveView | None" = None) -> None:
        """Two views cannot share a terminal, so it gives way to a `main` one that has work."""
        super().__init__(screen)
        self._main = main
        self._live: Live | None = None
        self._began = 0.0
        self._stale = 0

    def wants_cases(self) -> bool:
        return not self.idle and (self._main is None or self._main.idle)

    def planned(self, plan: Plan, survey: Survey) -> None:
        super().planned(plan, survey)
        self._stale += min(survey.rows, max(map(survey.at_most, plan.steps)))

    def started(self, run: Run) -> None:
        super().started(run)
        if self.wants_cases() and self._live is None:
            self._began = time.monotonic()
            self._live = Live(
                console=self.screen.console,
                get_renderable=self._render,
                refresh_per_second=6,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start(refresh=True)

    def printed(self, text: str) -> None:
        self.screen.line(text)

    def built(self) -> None:
        if self._live is not None:
            self._live.stop()

    def _render(self) -> RenderableType:
        bar = Table.grid(padding=(0, 1))
        width = min(60, max(10, self.screen.console.width - 24))
        bar.add_row(ProgressBar(self.total, self.done, width), self._time_left())
        counts = f"{self.done}/{self.total} cases · {self.cached} cached · {self.errors} errors"
        parts: list[RenderableType] = [bar, Text(counts)]
        if spent := figures.usage(self.spent):
            parts.append(Text(f"Spent so far: {spent}"))
        rows = [
            [
                name,
                figures.value(_RATE, interval.estimate),
                figures.bounds(_RATE, interval),
                f"{passes} / {observed} observed · {missing} missing",
            ]
            for name, passes, observed, missing, interval in self.provisional()
        ]
        if rows:
            parts += [table(["Metric", "Value", "Wilson 95%", "Cases"], rows), Text(CAPTION, "dim")]
        return Group(*parts)

    def _time_left(self) -> str:
        """Cached cases take no time, so the pace is that of the stale ones."""
        left = min(self._stale, self.total - self.done)
        if left == self._stale:
            return "starting"
        pace = (time.monotonic() - self._began) / (self._stale - left)
        return f"{figures.duration(pace * left)} left"
