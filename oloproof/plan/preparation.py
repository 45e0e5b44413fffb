"""One lane's steps of the suite's scope, and the workspace that they give to the other steps.

A step's identity may rest on what it read, and so be unknown until it has run. A build therefore
keeps one Preparation for each lane, and makes the lane's plan again after running these steps.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from oloproof.core.prepared import Prepared
from oloproof.core.records import Parts
from oloproof.errors import OloproofError
from oloproof.graph.actions import Action
from oloproof.graph.steps import Graph, Scope, Step, Use
from oloproof.plan.declared import Declared
from oloproof.plan.finder import Finder
from oloproof.plan.outputs import OutputStates
from oloproof.plan.read_logs import Guard, Log, ReadLogs
from oloproof.plan.selection import Selection
from oloproof.plan.snapshot import PENDING
from oloproof.plan.targets import NO_CASE, PlannedStep, Target
from oloproof.store.evidence import Evidence

FINGERPRINT = "fingerprint"

log = logging.getLogger(__name__)


class Shared(NamedTuple):
    """What all the lanes of one build have in common."""

    evidence: Evidence
    fingerprint: Callable[[Action], str] | None  # None plans without running any user code.
    live_logs: dict[str, Log]
    made: set[object]

    @classmethod
    def new(cls, evidence: Evidence, fingerprint: Callable[[Action], str] | None = None) -> Shared:
        return cls(evidence, fingerprint, {}, set())


class Preparation:
    """Plans one lane's prepare steps."""

    def __init__(
        self, graph: Graph, selection: Selection, shared: Shared, guard: Guard | None = None
    ) -> None:
        self.graph = graph
        self.selection = selection
        self.shared = shared
        self.guard = guard
        self.outputs = OutputStates(shared.evidence.outputs, shared.made, self._remote_state)
        self.targets: dict[str, Target] = {}
        self._steps = graph.of_scope(Scope.SUITE)
        self._prepared: dict[str, Prepared] = {}

    def look_up(self) -> None:
        """Find each step's fresh result. One that this build has made is kept."""
        if not self._steps:
            return
        evidence, selection = self.shared.evidence, self.selection
        evidence.results.index()
        finder = Finder(evidence, retry_errors=False)
        self._prepared = {step.name: _unknown(step) for step in self._steps}
        for step in self._steps:
            planned, earlier = self.plan_step(step), self.targets.get(step.name)
            # Forcing everything builds the dependants anyway, so it keeps the identity.
            forced = selection.force and bool(selection.patterns) and selection.names(step)
            target = Target(planned, forced=forced, key=planned.key(NO_CASE, 1, {}))
            if earlier is not None and earlier.built:
                target.result, target.built = earlier.result, True
                planned.logs.verifies(earlier.result.prefix if earlier.result else None)
            else:
                finder.look_up([target])
            self.targets[step.name] = target
            if target.result is not None:
                facts = evidence.results.payload(target.result.id).output
                self._prepared[step.name] = _unknown(step)._replace(**facts)
            log.info("%s has the identity %s", target.name, self._prepared[step.name].identity)

    def prepared(self, name: str) -> Prepared | None:
        return self._prepared.get(name)

    def why_due(self, target: Target) -> str | None:
        """Why a needed step must run although its result is fresh. None if it need not."""
        if self.selection.force and self.selection.names(target.step.spec):
            return None if self.outputs.is_in_place(target) else "forced"
        return self.outputs.mismatch(target)

    def plan_step(self, step: Step) -> PlannedStep:
        """Give a step its workspace and its identity, as far as the prepare steps are known."""
        action = self._action_of(step)
        declared = Declared(action.workspace, step.inputs)
        guard = self.guard if step.under_test else None
        logs = ReadLogs(self.shared.evidence, declared, self.shared.live_logs, guard)
        parts = action.identity() | declared.parts | self._needed_parts(step)
        if action.fingerprint is not None and self.shared.fingerprint is not None:
            ready = all(t.result and not self.why_due(t) for t in self.targets.values())
            parts[FINGERPRINT] = self.shared.fingerprint(action) if ready else PENDING
        parts = action.workspace.secrets.mask(parts)
        return PlannedStep(step, action, logs, parts, self.graph)

    def _action_of(self, step: Step) -> Action:
        needed = {need.step for need in step.needs}
        if step.scope is Scope.CASE and needed.isdisjoint(self._prepared):
            return step.action
        prepared = [
            self._prepared[each.name]
            if each.name in needed
            else _unknown(each)._replace(is_own=each is step)
            for each in self._steps
        ]
        return step.action.within(step.action.workspace.with_prepared(prepared))

    def _needed_parts(self, step: Step) -> Parts:
        needed = (self._prepared[need.step] for need in step.needs if need.use is Use.IDENTITY)
        return {each.target: f"#{each.identity}" if each.identity else PENDING for each in needed}

    def _remote_state(self) -> str | None:
        """What a fingerprint gives, if there is one and it can be taken yet."""
        take = self.shared.fingerprint
        steps = [step for step in self.graph.steps if step.action.fingerprint]
        if take and steps and all(each.identity for each in self._prepared.values()):
            with suppress(OloproofError):  # It may fail on a store that has been emptied.
                return take(self._action_of(steps[0]))
        return None


def _unknown(step: Step) -> Prepared:
    return Prepared(step.target, step.outputs.paths, step.outputs.variable)
