"""Steps that have been given their identities, and their targets."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from oloproof.core.calls import OBSERVED_NAMES
from oloproof.core.canonical import quoted
from oloproof.core.records import Bill, Case, Cell, Outcome, Parts, Result
from oloproof.graph.actions import Action
from oloproof.graph.steps import Graph, Need, Product, Step, Use
from oloproof.plan.keys import as_text, key_of, part_readers
from oloproof.plan.observed import observed_values
from oloproof.plan.read_logs import ReadLogs
from oloproof.plan.snapshot import PENDING
from oloproof.store.results import TargetKey

NO_CASE = Case("", None, None, {}, None, "", "", "")
"""The case of a target that runs once for the whole suite."""


class PlannedStep:
    """A step as one lane runs it, with the key parts that all its targets share."""

    def __init__(
        self, spec: Step, action: Action, logs: ReadLogs, parts: Parts, graph: Graph
    ) -> None:
        """`action` is the step's, in the workspace that its prepare steps give it."""
        self.spec = spec
        self.name = spec.name
        self.action = action
        self.logs = logs
        self.parts = parts
        self.identity = logs.evidence.add_identity(parts)
        self.is_pending = PENDING in parts.values()  # Its real keys wait for a prepare step.
        self.gives_answer = spec.product is Product.ANSWER
        self.needs_baseline = any(need.use is Use.BASELINE for need in spec.needs)
        self.readers = part_readers(spec)
        self.observed_names = [name for name in spec.reads if name in OBSERVED_NAMES]
        self.is_observed = action.is_observed
        self.time_limit_ms = action.time_limit_ms or math.inf
        self._pricing, variant = graph.pricing, graph.variant
        # A target's last build is found under this.
        self._label = spec.name if variant is None else f"{spec.name}@{quoted(variant)}"
        self.column = 0  # Its place in a row. A plan sets this and the next two.
        self.needs: list[tuple[int, Need]] = []  # The steps of the same row, by their columns.
        self.dependants: list[PlannedStep] = []

    def key(self, case: Case, replicate: int, own: Parts) -> TargetKey:
        identity, text = self.identity, as_text(own)
        return TargetKey(self.stored_name(case, replicate), key_of(identity, text), identity, text)

    def observed_values(self, answer: Result) -> dict[str, Any]:
        return observed_values(self.logs.evidence, answer, self.observed_names, self._pricing)

    def stored_name(self, case: Case, replicate: int) -> str:
        return f"{self._label}/{replicate}/{quoted(case.id)}"


@dataclass(slots=True, eq=False)
class Target:
    """One step for one replicate of one case, with its key and its result once they are known."""

    step: PlannedStep
    case: Case = field(default=NO_CASE)
    replicate: int = 1
    wanted: bool = True
    forced: bool = False
    key: TargetKey | None = None  # None until all that it needs is known.
    result: Result | None = None
    implied: Cell | None = None  # Its place in the run, if something that it needs is an error.
    shortcut: Outcome | None = None  # Its outcome, if that is known without a call.
    built: bool = False  # By this build, rather than found.
    replaces: tuple[int, ...] = ()  # The fresh results that it is being built in place of.
    lacks: str = ""  # What a result that is otherwise fresh does not have.
    bill: Bill | None = None  # Set if this build saw its model calls.
    baseline: Result | None = None  # The baseline's answer, if its step needs that.

    @property
    def value(self) -> bool | float | None:
        """Its result's verdict or score, after any threshold."""
        value, threshold = self.result.value if self.result else None, self.step.spec.threshold
        return threshold.applied(value) if threshold else value

    @property
    def name(self) -> str:
        name = self.step.spec.target + self.case.id
        return name if self.replicate == 1 else f"{name}#{self.replicate}"


Row = list[Target | None]
"""One replicate of one case, with a column for each step. None is a step that excludes it."""
