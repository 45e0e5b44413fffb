"""One build, from its plans to its stored runs."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from oloproof.build.backend import Backend
from oloproof.build.call_account import CallAccount
from oloproof.build.commits import Commits
from oloproof.build.early import EarlyFeed, Settler
from oloproof.build.events import Listener
from oloproof.build.interrupts import Interrupts
from oloproof.build.lane import Lane
from oloproof.build.ledger import Ledger
from oloproof.build.meter import Meter
from oloproof.build.recorder import Recorder
from oloproof.build.reporter import Reporter
from oloproof.build.stops import Stop
from oloproof.core.runs import Run, RunStatus
from oloproof.errors import OloproofError
from oloproof.plan.checkouts import other_checkout
from oloproof.plan.coverage import blind_spots, unseen_calls
from oloproof.plan.drift import drift
from oloproof.plan.plan import Plan
from oloproof.plan.preparation import FINGERPRINT
from oloproof.plan.survey import Survey
from oloproof.plan.targets import PlannedStep

log = logging.getLogger(__name__)


class Work(NamedTuple):
    """One lane, ready to be built: its prepare steps have run."""

    plan: Plan
    survey: Survey
    run: Run
    listener: Listener
    account: CallAccount


class Builder:
    """Builds the stale targets of some lanes, and stores a run for each.

    The caller holds the build lock. The lanes differ only in their steps under test.
    """

    def __init__(
        self,
        work: Sequence[Work],
        meter: Meter,
        interrupts: Interrupts,
        backend: Callable[[], Backend] = Backend,
        saves_runs: bool = True,
        settler: Settler | None = None,
    ) -> None:
        """Unless it `saves_runs`, it only adds to runs that are stored already.

        With a `settler`, it stops as soon as that says that the gate is settled.
        """
        self._backend = backend
        self._interrupts = interrupts
        self._commits = Commits([each.plan for each in work])
        self._lanes = [self._lane(each) for each in work]
        self._save = work[0].plan.evidence.runs.save if saves_runs else lambda run: None
        self._meter = meter
        self._early = EarlyFeed(settler, self._lanes) if settler else None
        self._started = False

    def build(self) -> list[Run]:
        """Build and give the runs.

        A mistake that is found before the first call is raised, and leaves no run.
        """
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
                    self._save(Stop(reason.partition(". ")[0]).mark(lane.run))
            raise
        finally:
            for lane in self._lanes:
                lane.reporter.listener.built()
        runs = [replace(run, seconds=round(time.perf_counter() - began, 3)) for run in runs]
        for run in runs:
            log.info("%s is %s after %g s", run.id, run.status, run.seconds)
            self._save(run)
        return runs

    def _lane(self, work: Work) -> Lane:
        recorder = Recorder(work.plan, self._commits)
        ledger = Ledger(work.plan, recorder, self._commits)
        return Lane(*work[:3], work.account, recorder, ledger, Reporter(work.plan, work.listener))

    def _start(self) -> None:
        if self._started:
            return
        self._started = True
        # A baseline is stored first, so that `latest` is the run that is compared with it.
        for lane in sorted(self._lanes, key=lambda lane: lane.guard is None):
            self._save(lane.run)
        for lane in self._lanes:
            plan, reporter = lane.plan, lane.reporter
            if plan.selection.force or plan.selection.recheck:
                plan.memos.void_all()
            reporter.listener.started(lane.run)
            reporter.is_active = reporter.listener.wants_cases()
            for block in plan.dataset.blocks:
                if manifest := plan.manifests.get(block.digest):
                    lane.ledger.reuse(block, manifest)
                    if reporter.is_active:
                        reporter.replay(block, manifest.chunk)

    def _build_stale(self) -> Stop | None:
        if not any(lane.plan.unsettled and not lane.is_held for lane in self._lanes):
            return None
        for step in (step for lane in self._lanes for step in lane.plan.every_step.values()):
            step.logs.assumptions.repository.listing_if_used()  # Before code can change a file.
        backend, (lane, *others) = self._backend(), self._lanes
        # Several lanes may have to take turns, so only a lane that is alone starts ahead.
        steps = () if others or lane.guard else lane.plan.columns
        with backend.anticipating(
            [s for s in steps if s.gives_answer and lane.survey.stale[s.name]]
        ):
            from oloproof.build.executor import Executor

            executor = Executor(self._lanes, self._commits, self._meter, backend, self._early)
            return executor.run(self._interrupts, self._start)

    def _conclude(self, lane: Lane, stop: Stop | None) -> Run:
        plan, ledger = lane.plan, lane.ledger
        if lane.is_held:
            stop = stop or Stop.borrowed()
        is_early = self._early is not None and self._early.left_any_unbuilt
        run = ledger.finish(lane.run, lane.account)
        warnings = blind_spots(plan, ledger.traces) + self._meter.warnings()
        warnings += [*lane.account.notes(), *unseen_calls(plan, ledger.unseen, ledger.traces)]
        warnings += ledger.settle_crashes(whole=plan.selection.whole and not (stop or is_early))
        if not all(each.survey.idle for each in self._lanes):
            code_ran = any(s.logs.recorded for each in self._lanes for s in each.plan.columns)
            found = drift(plan, ledger.traces, code_ran)
            warnings += found.warnings
            stale = [step for step in plan.columns if lane.survey.stale[step.name] and not stop]
            if any(self._remote_state_changed(plan, step) for step in stale):
                found.changes.append("the system's fingerprint changed")
            if found.changes:
                stop = stop or Stop.drifted(found.changes, found.declared)
        for target in plan.preparation.targets.values():
            if plan.preparation.outputs.is_in_place(target):
                plan.preparation.outputs.remember(target)
        for step in (step for step in plan.every_step.values() if step.spec.under_test):
            reads = step.logs.reads(ledger.traces[step.name])
            if theirs := other_checkout(step.action.workspace, reads):
                stop = stop or Stop.other_checkout(theirs)
        if lane.reporter.listener.gone:
            stop = stop or Stop.closed_pipe()
        run = replace(
            run,
            status=RunStatus.BUILT,
            complete=plan.selection.whole and not is_early,
            stopped_early=is_early,
            warnings=tuple(plan.workspace.secrets.mask([*dict.fromkeys(warnings)])),
        )
        return stop.mark(run) if stop else run

    def _remote_state_changed(self, plan: Plan, step: PlannedStep) -> bool:
        """Whether the fingerprint changed during the build.

        If it did, the build's answers are never reused, since either state may have shaped them.
        """
        take = plan.preparation.shared.fingerprint
        if take is None or step.parts.get(FINGERPRINT) is None:
            return False
        changed = take(step.action) != step.parts[FINGERPRINT]
        if changed:
            plan.evidence.results.retire_since(plan.finder.first_result, step.identity)
            plan.memos.void_all()
        return changed
