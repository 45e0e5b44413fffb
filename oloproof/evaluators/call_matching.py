"""Matches the tool calls that an agent made with those that a case expects."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from oloproof.core.values import ABSENT, brief, equal


class ToolCall(NamedTuple):
    """A tool call that was made or is expected."""

    name: str
    arguments: Any = ABSENT  # An expected call with none fits any.
    turn: Any = None  # Calls of one turn have no order.

    def __str__(self) -> str:
        return (
            self.name if self.arguments is ABSENT else f"{self.name}({brief(self.arguments, 160)})"
        )


class Matcher(NamedTuple):
    """Decides which of the calls that were made fit which expected ones."""

    arguments: str  # How they are compared: subset, exact or ignore.

    def fits(self, expected: ToolCall, made: ToolCall) -> bool:
        if expected.name != made.name:
            return False
        if self.arguments == "ignore" or expected.arguments is ABSENT:
            return True
        given = {} if made.arguments is ABSENT else made.arguments
        return (equal if self.arguments == "exact" else _is_subset)(expected.arguments, given)

    def unmatched(
        self, expected: Sequence[ToolCall], made: Sequence[ToolCall]
    ) -> tuple[list[ToolCall], list[ToolCall]]:
        """The expected calls and the made ones that a largest matching leaves without a partner.

        A greedy matching could spend a call on a loose expectation that a strict one needed.
        """
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import maximum_bipartite_matching

        if not (expected and made):
            return [*expected], [*made]
        fits = csr_array([[self.fits(each, call) for call in made] for each in expected])
        partners = maximum_bipartite_matching(fits, perm_type="column").tolist()
        absent = [each for each, partner in zip(expected, partners, strict=True) if partner < 0]
        return absent, [call for place, call in enumerate(made) if place not in partners]

    def first_out_of_order(
        self, expected: Sequence[ToolCall], made: Sequence[ToolCall]
    ) -> ToolCall | None:
        """Each turn takes as many of the next expected calls as it can."""
        start = 0
        for _, group in groupby(made, lambda call: call.turn):
            turn, end = [*group], start
            while end < len(expected) and not self.unmatched(expected[start : end + 1], turn)[0]:
                end += 1
            start = end
        return expected[start] if start < len(expected) else None


def _is_subset(expected: Any, given: Any) -> bool:
    """An object may have further keys, at any depth. A list must have the same items, in order."""
    if isinstance(expected, dict) and isinstance(given, dict):
        return all(
            key in given and _is_subset(value, given[key]) for key, value in expected.items()
        )
    if isinstance(expected, list) and isinstance(given, list):
        return len(expected) == len(given) and all(map(_is_subset, expected, given))
    return equal(expected, given)
