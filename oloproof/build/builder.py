"""One build, from its plans to its stored runs."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from oloproof.build.commits import Commits
from oloproof.build.events import Listener
from oloproof.build.lane import Lane
from oloproof.build.ledger import Ledger
from oloproof.build.meter import Meter
from oloproof.build.site import Site
from oloproof.build.stops import Stop
from oloproof.core.runs import SYSTEM, Run, RunStatus
from oloproof.errors import OloproofError
from oloproof.plan.checkouts import other_checkout
from oloproof.plan.coverage import blind_spots
from oloproof.plan.drift import drift
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey


class Builder:
    """The caller holds the build lock. The plans differ in their systems alone."""

    def __init__(
        self,
        work: Sequence[tuple[Plan, Survey, Run]],
        listener: Listener,
        meter: Meter,
        site: Callable[[], Site],
        fingerprint: Callable[[Plan], str | None],
    ) -> None:
        self._fingerprint = fingerprint
        self._site = site
        self._commits = Commits([plan for plan, _, _ in work])
        self._lanes = [Lane(*each, Ledger(each[0], listener, self._commits)) for each in work]
        self._runs = work[0][0].evidence.runs
        self._listener = listener
        self._meter = meter
        self._started = False

    def build(self) -> list[Run]:
        """A mistake that is found before the first call is raised, and leaves no run."""
        began = time.perf_counter()
        try:
            try:
                stop = self._build_stale()
            except KeyboardInterrupt:
                stop = Stop.interrupted()
            self._start()
            runs = [self._conclude(lane, stop) for lane in self._lanes]
        except Exception as error:
            reason = str(error) if isinstance(error, OloproofError) else "oloproof itself failed"
            for lane in self._lanes if self._started else ():
                with suppress(OloproofError):  # A run left as RUNNING is closed by the next build.
                    self._runs.save(Stop(reason.partition(". ")[0]).mark(lane.run))
            raise
        finally:
            self._listener.built()
        runs = [replace(run, seconds=round(time.perf_counter() - began, 3)) for run in runs]
        for run in runs:
            self._runs.save(run)
        return runs

    def _start(self) -> None:
        if self._started:
            return
        self._started = True
        for lane in self._lanes:
            plan = lane.plan
            if plan.selection.force:
                plan.next_generation()
            self._runs.save(lane.run)
            self._listener.started(lane.run)
            for block in plan.dataset.blocks:
                if manifest := plan.manifests.get(block.digest):
                    lane.ledger.reuse(block, manifest)

    def _build_stale(self) -> Stop | None:
        if not any(lane.plan.unsettled for lane in self._lanes):
            return None
        from oloproof.build.executor import Executor

        for traces in (each for lane in self._lanes for each in lane.plan.traces.values()):
            traces.assumptions.repository.listing_if_used()  # Before any code can change a file.
        executor = Executor(self._lanes, self._commits, self._meter, self._listener, self._site())
        executor.run(self._start)
        return executor.stop

    def _conclude(self, lane: Lane, stop: Stop | None) -> Run:
        plan, ledger = lane.plan, lane.ledger
        run = ledger.finish(lane.run)
        warnings = blind_spots(plan, ledger.traces) + self._meter.warnings()
        warnings += ledger.settle_crashes(whole=plan.selection.whole and stop is None)
        if not all(each.survey.idle for each in self._lanes):
            code_ran = any(t.recorded for each in self._lanes for t in each.plan.traces.values())
            found = drift(plan, ledger.traces, code_ran)
            warnings += found.warnings
            if lane.survey.stale[SYSTEM] and not stop and self._remote_state_changed(plan):
                found.changes.append("the system's fingerprint changed")
            if found.changes:
                stop = stop or Stop.drifted(found.changes, found.declared)
        system = plan.traces[SYSTEM]
        if theirs := other_checkout(system.workspace, system.reads(ledger.traces[SYSTEM])):
            stop = stop or Stop.other_checkout(theirs)
        if self._listener.gone:
            stop = stop or Stop.closed_pipe()
        run = replace(
            run,
            status=RunStatus.BUILT,
            complete=plan.selection.whole,
            warnings=tuple(plan.suite.workspace.secrets.mask([*dict.fromkeys(warnings)])),
        )
        return stop.mark(run) if stop else run

    def _remote_state_changed(self, plan: Plan) -> bool:
        """If so, nothing says which state an answer came from, and none is ever reused."""
        changed = self._fingerprint(plan) != plan.fingerprint
        if changed:
            plan.evidence.results.retire_since(plan.first_result, plan.system.identity)
            plan.next_generation()
        return changed
