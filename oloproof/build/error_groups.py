"""Groups a run's errors by step and cause, so that each cause is reported once."""

from oloproof.core.records import Failure
from oloproof.core.runs import ErrorGroup
from oloproof.plan.targets import Target

_MOST_GROUPS = 200


class ErrorGroups:
    """Counts a run's errors by step and cause."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], ErrorGroup] = {}

    def count(self, target: Target, failure: Failure) -> None:
        step = target.step.name
        key = (step, failure.group or failure.cause)
        if key not in self._groups and len(self._groups) >= _MOST_GROUPS:
            key, failure = (step, ""), Failure("other errors")
        first = ErrorGroup(step, failure.cause, failure.hint, 0, target.case.id)
        group = self._groups.get(key, first)
        self._groups[key] = group._replace(cases=group.cases + 1)

    def largest_first(self) -> tuple[ErrorGroup, ...]:
        return tuple(sorted(self._groups.values(), key=lambda group: -group.cases))
