"""Which targets a command was asked for."""

import re
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from fnmatch import fnmatchcase, translate
from typing import TYPE_CHECKING

from oloproof.core.records import Case
from oloproof.core.rules import Rule
from oloproof.core.values import brief
from oloproof.errors import UsageError, closest
from oloproof.expr import Expression, ExpressionError
from oloproof.graph.steps import Graph, Scope, Step

if TYPE_CHECKING:
    from oloproof.plan.sides import Sides


class Selection:
    """The targets that a command wants.

    A target is wanted if it is named or is needed by one that is. Only named ones are forced.
    """

    def __init__(
        self,
        graph: Graph,
        rules: Sequence[Rule] = (),
        patterns: Sequence[str] = (),
        where: str | None = None,
        force: bool = False,
        recheck: bool = False,
        fresh: bool = False,
        cases: Mapping[str, str] | None = None,
        *,
        retry_errors: bool = False,
        replay_only: bool = False,
        throwaway: bool = False,
        sides: "Sides | None" = None,
    ) -> None:
        self.sides = sides  # Set if only the steps that compare two finished runs are built.
        self.cases = cases  # If set, only these ids are wanted. Each has its block's digest.
        self.force = force
        self.recheck = recheck  # Code runs again, and its model calls are replayed.
        self.fresh = fresh  # Nothing that is stored is used.
        self.replay_only = replay_only
        self.throwaway = throwaway or fresh  # No later run may reuse what is built.
        self.retry_errors = retry_errors  # Stored crashes are stale.
        self.patterns = tuple(patterns)
        self._columns = graph.of_scope(Scope.CASE)
        self._where = parse_where(where) if where else None
        self._unmatched = set(patterns)
        self._literal: set[str] = set()
        self._wholes = _whole_targets(graph, rules)
        self._steps = set() if patterns else set(graph.by_name)
        for name, steps in self._wholes.items():
            if self._matches(name):
                self._steps.update(steps)
        self._steps = self._with_parts(self._steps)
        is_own_run = not where and cases is None and graph.first_replicate == 1
        self.whole = is_own_run and self._steps.issuperset(self._wholes["gate"])

    def names(self, step: Step) -> bool:
        """Whether all of this step's targets are named, or no target is."""
        return step.name in self._steps

    def rebuilds(self, step: Step) -> bool:
        """Whether this step's named targets are built even if they are fresh."""
        action = step.action
        if action.section.sent_function:  # No file says what it is, so it could have changed.
            return True
        return self.force or self.fresh or (self.recheck and action.runs_code)

    def asks_for(self, step: Step) -> bool:
        """Whether a step of the suite's scope is wanted even if no stale target needs it."""
        return self.names(step) and bool(self.patterns)

    def resolve(self, blocks: Sequence[str], read: Callable[[str], list[Case]]) -> Container[str]:
        """Gives the blocks that have a wanted target, and refuses a pattern that names nothing.

        A pattern that is a target's own name is no glob.
        """
        names: list[str] = []
        hits: dict[str, set[str]] = {pattern: set() for pattern in self.patterns}
        globs = {pattern: re.compile(translate(pattern)).match for pattern in self.patterns}
        for block in blocks:
            own = [step.target + case.id for case in read(block) for step in self._columns]
            names += own[: 5000 - len(names)]
            for pattern, matches in globs.items():
                if pattern in own:
                    self._literal.add(pattern)
                if pattern in own or any(map(matches, own)):
                    hits[pattern].add(block)
                    self._unmatched.discard(pattern)
        for pattern in self.patterns:
            if pattern in self._unmatched:
                near = closest(pattern, [*self._wholes, *names])
                raise UsageError(
                    f"no target matches '{pattern}'. {f'Did you mean {near!r}? ' if near else ''}"
                    "Targets are prepare:NAME, case:ID, judge:CRITERION/ID, metric:NAME, rule:ID "
                    "and gate."
                )
        everywhere = any(map(self.names, self._columns))
        return set(blocks) if everywhere else set().union(*hits.values())

    def named(self, case: Case) -> Collection[str]:
        """The steps whose target for this case was asked for."""
        if self.cases is not None and case.id not in self.cases:
            return ()
        if self._where is not None and not where_selects(self._where, case):
            return ()
        if self.whole or not self.patterns:
            return self._steps
        own = {step.name for step in self._columns if self._matches(step.target + case.id)}
        return self._steps | self._with_parts(own)

    def _with_parts(self, names: set[str]) -> set[str]:
        return names | {step.name for step in self._columns if step.part_of in names}

    def _matches(self, name: str) -> bool:
        found = [
            pattern
            for pattern in self.patterns
            if name == pattern or (pattern not in self._literal and fnmatchcase(name, pattern))
        ]
        self._unmatched.difference_update(found)
        return bool(found)


def where_selects(where: Expression, case: Case) -> bool:
    try:
        return where.selects(case.scope())
    except ExpressionError as error:
        raise UsageError(f"--where, on the case {brief(case.id)}: {error}") from None


def _whole_targets(graph: Graph, rules: Sequence[Rule]) -> dict[str, list[str]]:
    """The targets that stand for whole steps, with the names of those steps."""
    named = {s.target.removesuffix("/"): [s.name] for s in graph.steps if s.target[-1] != ":"}
    first = graph.of_scope(Scope.CASE)[0].name  # A built-in total is counted from the answers.
    return {
        "dataset": [],
        **named,
        **{f"metric:{name}": [step] for name, step in graph.metrics.items()},
        **{f"rule:{rule.id}": [graph.metrics.get(rule.metric, first)] for rule in rules},
        "gate": [step.name for step in graph.of_scope(Scope.CASE)],
    }


def parse_where(text: str) -> Expression:
    where = Expression(text)
    try:
        where.check_as_where()
    except ExpressionError as error:
        raise UsageError(f"--where: {error}") from None
    return where
