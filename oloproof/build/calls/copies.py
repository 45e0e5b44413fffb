"""Numbers the cases that have equal inputs, so that each gets model calls of its own.

A case keeps the number that its last answer had, and the others take the free numbers in the
dataset's order. Numbering by position alone would give a copy that is added above an older one the
very sample that the older one's stored answer holds, and that sample would then count twice.
"""

from collections.abc import Callable, Sequence
from itertools import count, filterfalse

from oloproof.build.calls.keys import place_of
from oloproof.core.calls import Kind
from oloproof.plan.occurrences import stored_names
from oloproof.plan.plan import Plan
from oloproof.plan.targets import Target

_FIRST_CALLS = 4  # A case's number is recognised by the places of this many of its chat calls.
_MOST_DELETED = 16  # It is looked for among this many more numbers than there now are copies.

Scope = Callable[[int], str]


class Copies:
    """Gives each case its number among those with its input."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._numbers: dict[tuple[str, int], dict[str, int]] = {}  # By input and replicate.

    def number(self, target: Target, version: str, scope: Scope) -> int:
        """`scope` gives the scope that the target's calls would have under each number."""
        case, group = target.case, (target.case.input_digest, target.replicate)
        if not (ids := self._plan.equal_inputs.get(case.input_digest)):
            return self._held(target, [case.id], version, scope).get(case.id, 0)
        if group not in self._numbers:
            held = self._held(target, ids, version, scope)
            free = filterfalse({*held.values()}.__contains__, count())
            self._numbers[group] = {
                each: held[each] if each in held else next(free) for each in ids
            }
        return self._numbers[group][case.id]

    def _held(
        self, target: Target, ids: Sequence[str], version: str, scope: Scope
    ) -> dict[str, int]:
        """By id, the number that the case's last answer had, unless an earlier case had it too."""
        names = stored_names(target.step, ids, target.replicate)
        used = self._plan.evidence.calls.last_used_by(names)
        users: dict[str, str] = {}
        for case_id, name in zip(ids, names, strict=True):
            for _, place in used.get(name, ()):
                users.setdefault(place, case_id)
        held: dict[str, int] = {}
        for number in range(len(ids) + _MOST_DELETED):
            if len(held) == len(used):
                break
            own = scope(number)
            places = (place_of(version, own, Kind.CHAT, n) for n in range(_FIRST_CALLS))
            if user := next((users[place] for place in places if place in users), None):
                held[user] = number
        return held
