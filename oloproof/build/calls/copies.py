"""Numbers the cases that have equal inputs, so that each gets model calls of its own.

A case keeps the number that its last answer had, and the others take the free numbers in the
dataset's order. Numbering by position alone would give a copy that is added above an older one the
very sample that the older one's stored answer holds, and that sample would then count twice.
"""

from collections.abc import Callable, Sequence
from itertools import count

from oloproof.build.calls.tape import place_of
from oloproof.core.calls import Kind
from oloproof.plan.occurrences import stored_names
from oloproof.plan.plan import Plan
from oloproof.plan.targets import Target

_FIRST_CALLS = 4  # A case's number is recognised by the places of this many of its chat calls.


class Copies:
    """Gives each case its number among those with its input."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._numbers: dict[tuple[str, int], dict[str, int]] = {}  # By input and replicate.

    def number(self, target: Target, version: str, scope: Callable[[int], str]) -> int:
        """`scope` gives the scope that the target's calls would have under each number."""
        case, group = target.case, (target.case.input_digest, target.replicate)
        if not (ids := self._plan.equal_inputs.get(case.input_digest)):
            return 0
        if group not in self._numbers:
            places = {
                place_of(version, scope(number), Kind.CHAT, position): number
                for number in range(len(ids))
                for position in range(_FIRST_CALLS)
            }
            self._numbers[group] = self._numbered(target, ids, places)
        return self._numbers[group][case.id]

    def _numbered(
        self, target: Target, ids: Sequence[str], places: dict[str, int]
    ) -> dict[str, int]:
        names = stored_names(target.step, ids, target.replicate)
        used = self._plan.evidence.calls.last_used_by(names)
        holders: dict[int, str] = {}
        for case_id, name in zip(ids, names, strict=True):
            for _, place in used.get(name, ()):
                if place in places:
                    holders.setdefault(places[place], case_id)
        numbers = {case_id: number for number, case_id in holders.items()}
        free = (number for number in count() if number not in holders)
        return {each: numbers[each] if each in numbers else next(free) for each in ids}
