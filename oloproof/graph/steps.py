"""Steps and their dependencies. A target is one step, for one case or for the whole suite."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from oloproof.core.money import Pricing
from oloproof.core.verdicts import Threshold
from oloproof.graph.actions import Action


class Scope(Enum):
    """Whether a step has one target for the suite, or one for each case."""

    SUITE = auto()  # It runs once, before any case.
    CASE = auto()  # It runs for each case and replicate.


class Product(Enum):
    """What a step's result is."""

    OUTPUTS = auto()  # Files or a remote store, which their identity stands for.
    ANSWER = auto()  # An output with its artifacts. A crash in place of one is a result too.
    VERDICT = auto()  # A pass, a fail or a score.


class Use(Enum):
    """What a step takes from another step's result."""

    IDENTITY = auto()  # The outputs must be there, and their identity is in the key.
    ORDER = auto()  # The outputs must be there, and matter only if the read log says so.
    ANSWER = auto()  # The output and the artifacts.
    BASELINE = auto()  # The same, from the baseline. With no baseline, the step has no target.
    VERDICT = auto()  # The verdict or the score.
    PASS = auto()  # Only whether it passed. If it did not, no call is made.
    FINDING = auto()  # The verdict with its score and its reason, or else why it is missing.


class Need(NamedTuple):
    """An edge of the graph: one step's dependency on another."""

    step: str
    use: Use
    fallback: bool | float | None = None
    """The dependant's value if the answer is an error, or the verdict a fail. None is missing."""


class Pool(NamedTuple):
    """A limit on calls in flight, which several steps may share."""

    name: str
    size: int


class DeclaredInputs(NamedTuple):
    """What a step's block says that it reads."""

    patterns: tuple[str, ...] = ()  # Globs of files.
    variables: tuple[str, ...] = ()
    named: tuple[str, ...] = ()  # Files that its other settings name, as a command's words do.
    modules: tuple[str, ...] = ()  # The Python modules in which it may start.


class Outputs(NamedTuple):
    """What a step of the suite's scope makes."""

    paths: tuple[str, ...] = ()  # From the config's folder.
    variable: str | None = None  # If it fills a remote store, the variable with its namespace.
    incremental: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    """One node of the graph: an action, with what it reads and needs."""

    name: str
    action: Action
    product: Product
    target: str  # How its targets' names begin. A case's id follows.
    title: str  # What a sentence calls it, such as "The system".
    reads: tuple[str, ...] = ()  # Fields of the case, and of the answer that it needs.
    needs: tuple[Need, ...] = ()
    inputs: DeclaredInputs = field(default_factory=DeclaredInputs)
    outputs: Outputs = field(default_factory=Outputs)
    pool: Pool | None = None  # None runs inline.
    under_test: bool = False  # It belongs to the application, so each lane has its own.
    watched: frozenset[str] = frozenset()  # What others read about how its answers were made.
    threshold: Threshold | None = None  # It makes a verdict of each stored score.
    part_of: str = ""  # The step that it does a part of the work of. Naming that names this too.
    format_1_identity: Callable[[], str | None] | None = None
    """Its identity in a store of format 1, if that differed. It gives None to distrust those."""

    @property
    def scope(self) -> Scope:
        return Scope.SUITE if self.product is Product.OUTPUTS else Scope.CASE


@dataclass(frozen=True)
class Graph:
    """The steps of one lane. Those of the suite's scope run in the order given."""

    steps: tuple[Step, ...]
    metrics: Mapping[str, str] = field(default_factory=dict)  # The step that each is counted from.
    replicates: int = 1
    pricing: Pricing = field(default_factory=lambda: Pricing({}))
    variant: str | None = None
    first_replicate: int = 1  # Higher for extra samples, which follow a run's own replicates.

    @cached_property
    def by_name(self) -> dict[str, Step]:
        return {step.name: step for step in self.steps}

    def of_scope(self, scope: Scope) -> list[Step]:
        return [step for step in self.steps if step.scope is scope]

    @cached_property
    def levels(self) -> list[list[Step]]:
        """The steps of a case, grouped so that each needs only those of earlier levels."""
        waiting, levels = self.of_scope(Scope.CASE), []
        while waiting:
            names = {step.name for step in waiting}
            levels.append([s for s in waiting if names.isdisjoint(n.step for n in s.needs)])
            assert levels[-1], "the compiler refuses a cycle"
            waiting = [step for step in waiting if step not in levels[-1]]
        return levels

    def with_needs(self, names: Iterable[str]) -> set[str]:
        """These steps, and all that they need, directly or not."""
        found, pending = set(), [*names]
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += [n.step for n in self.by_name[name].needs if n.step in self.by_name]
        return found
