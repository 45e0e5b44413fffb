"""A pattern is found, or is not found, anywhere in the output."""

import re

from oloproof.config.settings import RegexSettings, typed
from oloproof.core.records import Outcome
from oloproof.core.values import brief, leaves
from oloproof.evaluators.base import FieldCheck
from oloproof.graph.actions import Answer


class Regex(FieldCheck):
    """The `regex` evaluator."""

    options = typed(RegexSettings)

    def check(self, answer: Answer) -> Outcome:
        actual = self.actual(answer)
        if actual is None:  # No answer at all must not pass as "nothing forbidden was said".
            return Outcome(False, note=f"{self.subject} is null")
        pattern = re.compile(self.options.pattern)
        match = next(filter(None, map(pattern.search, leaves(actual))), None)
        if (match is not None) == (self.options.pass_if == "match"):
            return Outcome(True)
        if match:
            return Outcome(False, note=f"{self.subject} holds {brief(match[0])}")
        return Outcome(False, note=f"{self.subject} has no match for {pattern.pattern}")
