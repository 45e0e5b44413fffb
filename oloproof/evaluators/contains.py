"""Text holds a phrase, or a list holds an item. Of several, all or any must be there."""

from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import ContainsSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Case, Outcome
from oloproof.core.values import ABSENT, brief, equal, leaves
from oloproof.evaluators.base import FieldCheck
from oloproof.graph.actions import Answer


class Contains(FieldCheck):
    """The `contains` evaluator."""

    options = typed(ContainsSettings)

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        if "value" in section:
            section.one_of("value", "expected_field")
            if not _needles(self.options.value):
                raise section.error(
                    "value", "an empty value is found in every output", "Give some text."
                )

    def applies(self, case: Case) -> bool:
        return bool(self._wanted(case))

    def check(self, answer: Answer) -> Outcome:
        actual = self.actual(answer)
        wanted = self._wanted(answer.case)
        lacking = [item for item in wanted if not self._contains(actual, item)]
        if not lacking or (self.options.match == "any" and len(lacking) < len(wanted)):
            return Outcome(True)
        return Outcome(False, note=f"{self.subject} lacks {', '.join(map(brief, lacking[:5]))}")

    def _wanted(self, case: Case) -> list[Any]:
        return _needles(self.options.value if "value" in self.section else self.expected(case))

    def _contains(self, actual: Any, item: Any) -> bool:
        if isinstance(actual, list):
            return any(equal(self._fold(item), self._fold(each)) for each in actual)
        texts = [self._fold(text) for text in leaves(actual)]
        phrases = [self._fold(phrase) for phrase in leaves(item) if phrase.strip()]
        return bool(phrases) and all(any(phrase in text for text in texts) for phrase in phrases)

    def _fold(self, value: Any) -> Any:
        return value.casefold() if self.options.casefold and isinstance(value, str) else value


def _needles(value: Any) -> list[Any]:
    """Blank text is left out: it is in everything, so finding it would show nothing."""
    items = value if isinstance(value, list) else [value]
    return [i for i in items if i is not ABSENT and not (isinstance(i, str) and not i.strip())]
