"""One build, from its plan to its stored run."""

import time
from contextlib import suppress
from dataclasses import replace

from oloproof.build.events import Listener
from oloproof.build.ledger import Ledger
from oloproof.build.meter import Meter
from oloproof.build.stops import Stop
from oloproof.core.runs import Run, RunStatus
from oloproof.errors import OloproofError
from oloproof.plan.coverage import blind_spots, drift
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey


class Builder:
    """The caller holds the build lock."""

    def __init__(
        self, plan: Plan, survey: Survey, run: Run, listener: Listener, meter: Meter
    ) -> None:
        self._plan = plan
        self._survey = survey
        self._run = run
        self._listener = listener
        self._ledger = Ledger(plan, listener)
        self._meter = meter
        self._started = False

    def build(self) -> Run:
        """A mistake that is found before the first call is raised, and leaves no run."""
        began = time.perf_counter()
        try:
            try:
                stop = self._build_stale()
            except KeyboardInterrupt:
                stop = Stop.interrupted()
            self._start()
            run = self._conclude(stop)
        except Exception as error:
            if self._started:
                reason = (
                    str(error) if isinstance(error, OloproofError) else "oloproof itself failed"
                )
                with suppress(OloproofError):  # A run left as RUNNING is closed by the next build.
                    self._plan.evidence.runs.save(Stop(reason.partition(". ")[0]).mark(self._run))
            raise
        finally:
            self._listener.built()
        run = replace(run, seconds=round(time.perf_counter() - began, 3))
        self._plan.evidence.runs.save(run)
        return run

    def _start(self) -> None:
        if self._started:
            return
        plan, self._started = self._plan, True
        if plan.selection.force:
            plan.next_generation()
        plan.evidence.runs.save(self._run)
        self._listener.started(self._run)
        for block in plan.dataset.blocks:
            if manifest := plan.manifests.get(block.digest):
                self._ledger.reuse(block, manifest)

    def _build_stale(self) -> Stop | None:
        if not self._plan.unsettled:
            return None
        from oloproof.build.executor import Executor

        executor = Executor(self._plan, self._survey, self._ledger, self._meter, self._listener)
        executor.run(self._start)
        return executor.stop

    def _conclude(self, stop: Stop | None) -> Run:
        plan, ledger = self._plan, self._ledger
        run = ledger.finish(self._run)
        warnings = blind_spots(plan, ledger.traces) + self._meter.warnings()
        if not self._survey.idle:
            found = drift(plan, ledger.traces)
            warnings += found.warnings
            if found.changes:
                stop = stop or Stop.drifted(found.changes)
        if self._listener.gone:
            stop = stop or Stop.closed_pipe()
        run = replace(
            run,
            status=RunStatus.BUILT,
            complete=plan.selection.whole,
            warnings=tuple(plan.suite.workspace.secrets.mask([*dict.fromkeys(warnings)])),
        )
        return stop.mark(run) if stop else run
