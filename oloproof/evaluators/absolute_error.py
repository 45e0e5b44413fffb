"""How far a predicted number is from the true one."""

from oloproof.config.document import Section
from oloproof.config.settings import AbsoluteErrorSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Outcome
from oloproof.core.values import ABSENT, brief
from oloproof.evaluators.base import FieldCheck, Unjudgeable
from oloproof.expr.functions import call
from oloproof.graph.actions import Answer


class AbsoluteError(FieldCheck):
    """The `predictive_absolute_error` evaluator."""

    options = typed(AbsoluteErrorSettings)

    lower_is_better = True

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._low, self._high = self.span("target_range", self.options.target_range)
        self.range = (0, self._high - self._low)

    def applies(self, case: Case) -> bool:
        return self.expected(case) not in (ABSENT, None)

    def check(self, answer: Answer) -> Outcome:
        # Text that spells a number counts, since every cell of a CSV file is text.
        actual, expected = self.actual(answer), self.expected(answer.case)
        predicted, true = call("number", [actual]), call("number", [expected])
        if predicted is None:
            raise Unjudgeable(f"{self.subject} is not a number", "Check `field`.")
        if true is None or not self._low <= true <= self._high:
            raise Unjudgeable("the expected value is not a number in target_range", "Fix either.")
        # Cutting the prediction to the range instead would reward a wild one.
        error = min(abs(predicted - true), self._high - self._low)
        return Outcome(error, note=f"predicted {brief(actual)}, expected {brief(expected)}")
