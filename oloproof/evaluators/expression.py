"""A check or a score, written as an expression."""

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Outcome
from oloproof.evaluators.base import Answer, Check
from oloproof.expr import Expression


class ExpressionCheck(Check):
    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        key = section.one_of("check", "score")
        if key == "score" and self.range is None:
            raise section.error(key, "a score needs its range", "Add `range: [low, high]`.")
        if key == "check" and self.range is not None:
            raise section.error("range", "a check has no range", "Remove it, or write `score`.")
        self._expression = Expression(section[key])

    def case_paths(self) -> list[tuple[str, ...]]:
        return [*self._expression.paths]

    def applies(self, case: Case) -> bool:
        return not self._expression.lacks_expectation(case.scope())

    def check(self, answer: Answer) -> Outcome:
        scope = answer.scope()
        value = self._expression.evaluate(scope)
        if self.range is None and (value is False or value is None):
            return Outcome(False, note=self._expression.why_not(scope))
        return Outcome(value)
