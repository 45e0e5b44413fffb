"""`--json`: one event a line on stdout, flushed as it happens."""

import json
from typing import Any, Self, TextIO

from oloproof.build.stops import Stop
from oloproof.core.records import Cell, Status
from oloproof.core.runs import Run, timestamp
from oloproof.errors import Exit
from oloproof.report.documents import verdict_fields
from oloproof.report.progress import Counts
from oloproof.report.screen import Screen, discard


class EventStream(Counts):
    """Writes a build's events as lines of JSON."""

    def __init__(self, screen: Screen, stream: TextIO) -> None:
        super().__init__(screen)
        self._stream = stream
        self._run: Run | None = None
        self._gone = False

    def wants_cases(self) -> bool:
        return True

    @property
    def gone(self) -> bool:
        return self._gone

    def started(self, run: Run) -> None:
        super().started(run)
        self._run = run
        self._emit("run_started", suite_digest=run.suite_digest, cases=run.cases)
        self._emit("run_phase_changed", status="RUNNING")

    def executed(self, case_id: str, replicate: int, cell: Cell, cached: bool) -> None:
        super().executed(case_id, replicate, cell, cached)
        which = self._which(case_id, replicate)
        self._emit(
            "case_executed",
            **which,
            status=cell.status,
            from_cache=cached,
            latency_ms=cell.latency_ms,
        )

    def judged(
        self, case_id: str, replicate: int, criterion: str, cell: Cell, cached: bool
    ) -> None:
        super().judged(case_id, replicate, criterion, cell, cached)
        self._emit(
            "case_judged",
            **self._which(case_id, replicate),
            criterion=criterion,
            status=cell.status
            if cell.status in (Status.OK, Status.NOT_APPLICABLE)
            else Status.ERROR,
            **verdict_fields(cell.value),
            from_cache=cached,
        )

    def case_done(self) -> None:
        super().case_done()
        if self.done == 1 or self.done * 10 // self.total > (self.done - 1) * 10 // self.total:
            metrics = [
                {
                    "metric": name,
                    "n_observed": observed,
                    "n_missing": missing,
                    "estimate": interval.estimate,
                    "wilson_lower": interval.lower,
                    "wilson_upper": interval.upper,
                }
                for name, _, observed, missing, interval in self.provisional()
            ]
            self._emit(
                "provisional_metrics", cases_done=self.done, cases_total=self.total, metrics=metrics
            )

    def analysing(self) -> None:
        self._emit("run_phase_changed", status="ANALYZING")

    def finished(self, run: Run, exit_code: int) -> None:
        self._emit(
            "run_finished", status=run.status, completeness=run.completeness, exit_code=exit_code
        )
        self._run = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        """A stream that has begun always ends with `run_finished`."""
        if self._run is not None:
            stop = Stop.interrupted() if kind is KeyboardInterrupt else Stop("")
            self.finished(stop.mark(self._run), Exit.UNFINISHED)

    def _which(self, case_id: str, replicate: int) -> dict[str, Any]:
        replicated = self._run is not None and self._run.replicates > 1
        return {"scenario_id": case_id} | ({"replicate": replicate} if replicated else {})

    def _emit(self, kind: str, **fields: Any) -> None:
        if self._gone or self._run is None:
            return
        event = {"run_id": self._run.id, "timestamp": timestamp(), "type": kind} | fields
        try:
            self._stream.write(json.dumps(event) + "\n")
            self._stream.flush()
        except OSError:
            self._gone = True
            discard(self._stream)
