"""A check or a score, written as an expression."""

from oloproof.config.document import Section
from oloproof.config.settings import ExpressionSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Outcome, Parts
from oloproof.evaluators.base import Check
from oloproof.evaluators.source_reads import ALL_VERDICTS
from oloproof.expr.expression import VERDICTS, literal_part
from oloproof.graph.actions import Answer


class ExpressionCheck(Check):
    """The `expression` evaluator."""

    options = typed(ExpressionSettings)

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        key = section.one_of("check", "score")
        if key == "score" and self.range is None:
            raise section.error(key, "a score needs its range", "Add `range: [low, high]`.")
        if key == "check" and self.range is not None:
            raise section.error("range", "a check has no range", "Remove it, or write `score`.")
        self._expression = self.expression(self.options.check or self.options.score)

    def case_paths(self) -> list[tuple[str, ...]]:
        return [*self._expression.paths]

    def case_parts(self, case: Case) -> Parts:
        return literal_part([self._expression], case) if self._expression.parsed_paths else {}

    def verdicts_read(self) -> tuple[str, ...]:
        if VERDICTS not in self._expression.text:  # An unchanged run need not load the parser.
            return ()
        paths = (path for path in self._expression.paths if path[0] == VERDICTS)
        return tuple(dict.fromkeys(path[1] if path[1:] else ALL_VERDICTS for path in paths))

    def applies(self, case: Case) -> bool:
        return not self._expression.lacks_expectation(case.scope())

    def check(self, answer: Answer) -> Outcome:
        scope = answer.scope()
        self.require_observed(scope)
        value = self._expression.evaluate(scope)
        if self.range is None and (value is False or value is None):
            return Outcome(False, note=self._expression.why_not(scope))
        return Outcome(value)
