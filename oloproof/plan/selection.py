"""Which targets a command was asked for."""

import re
from collections.abc import Callable, Collection, Container, Sequence
from fnmatch import fnmatchcase, translate

from oloproof.core.records import Case
from oloproof.core.rules import Rule
from oloproof.core.runs import SYSTEM
from oloproof.core.values import brief
from oloproof.errors import UsageError, closest
from oloproof.expr import Expression, ExpressionError
from oloproof.plan.suite import Suite
from oloproof.plan.targets import target_name


class Selection:
    """A target is wanted if it is named or is needed by one that is. Only named ones are forced."""

    def __init__(
        self,
        suite: Suite,
        rules: Sequence[Rule] = (),
        patterns: Sequence[str] = (),
        where: str | None = None,
        force: bool = False,
    ) -> None:
        self.force = force
        self.patterns = tuple(patterns)
        self._criteria = [evaluator.criterion for evaluator in suite.evaluators]
        self._where = _parse_where(where) if where else None
        self._unmatched = set(patterns)
        self._steps: set[str] = set() if patterns else {SYSTEM, *self._criteria}
        self._literal: set[str] = set()
        self._wholes = self._whole_targets(suite, rules)
        for name, steps in self._wholes.items():
            if self._matches(name):
                self._steps.update(steps)
        self.whole = not where and self._steps == {SYSTEM, *self._criteria}

    def resolve(self, blocks: Sequence[str], read: Callable[[str], list[Case]]) -> Container[str]:
        """Gives the blocks that have a wanted target, and refuses a pattern that names nothing.

        A pattern that is a target's own name is no glob.
        """
        steps = (SYSTEM, *self._criteria)
        names: list[str] = []
        hits: dict[str, set[str]] = {pattern: set() for pattern in self.patterns}
        globs = {pattern: re.compile(translate(pattern)).match for pattern in self.patterns}
        for block in blocks:
            own = [target_name(step, case.id) for case in read(block) for step in steps]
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
                    "Targets are case:ID, judge:CRITERION/ID, metric:NAME, rule:ID and gate."
                )
        return set(blocks) if self._steps else set().union(*hits.values())

    def named(self, case: Case) -> Collection[str]:
        """The steps whose target for this case was asked for."""
        if self._where is not None and not self._selects(self._where, case):
            return ()
        if self.whole or not self.patterns:
            return self._steps
        steps = (SYSTEM, *self._criteria)
        return self._steps | {step for step in steps if self._matches(target_name(step, case.id))}

    def _matches(self, name: str) -> bool:
        found = [
            pattern
            for pattern in self.patterns
            if name == pattern or (pattern not in self._literal and fnmatchcase(name, pattern))
        ]
        self._unmatched.difference_update(found)
        return bool(found)

    def _whole_targets(self, suite: Suite, rules: Sequence[Rule]) -> dict[str, list[str]]:
        step = {m.name: m.name if m.name in self._criteria else SYSTEM for m in suite.metrics}
        return {
            "dataset": [],
            **{f"judge:{criterion}": [criterion] for criterion in self._criteria},
            **{f"metric:{name}": [step[name]] for name in step},
            **{f"rule:{rule.id}": [step[rule.metric]] for rule in rules},
            "gate": [SYSTEM, *self._criteria],
        }

    @staticmethod
    def _selects(where: Expression, case: Case) -> bool:
        try:
            return where.selects(case.scope())
        except ExpressionError as error:
            raise UsageError(f"--where, on the case {brief(case.id)}: {error}") from None


def _parse_where(text: str) -> Expression:
    where = Expression(text)
    try:
        where.check_as_where()
    except ExpressionError as error:
        raise UsageError(f"--where: {error}") from None
    return where
