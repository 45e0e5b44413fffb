"""The output, or one field of it, equals what was expected."""

from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import ExactMatchSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Outcome
from oloproof.core.values import ABSENT, brief, equal, kind_of
from oloproof.evaluators.base import FieldCheck
from oloproof.graph.actions import Answer


class ExactMatch(FieldCheck):
    """The `exact_match` evaluator."""

    options = typed(ExactMatchSettings)

    may_hang = False

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        if "value" in section:
            section.one_of("value", "expected_field")

    def expected(self, case: Case) -> Any:
        return self.options.value if "value" in self.section else super().expected(case)

    def applies(self, case: Case) -> bool:
        return self.expected(case) is not ABSENT

    def check(self, answer: Answer) -> Outcome:
        actual, expected = self.actual(answer), self.expected(answer.case)
        if equal(actual, expected) or equal(self._normal(actual), self._normal(expected)):
            return Outcome(True)
        note = f"{self.subject} is {brief(actual)}, expected {brief(expected)}"
        if kind_of(actual) != kind_of(expected):
            note += f" ({kind_of(actual)} is never equal to {kind_of(expected)})"
        return Outcome(False, note=note)

    def _normal(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._normal(item) for item in value]
        if isinstance(value, dict):
            return {key: self._normal(item) for key, item in value.items()}
        if isinstance(value, str):
            value = value.strip() if self.options.strip else value
            return value.casefold() if self.options.casefold else value
        return value
