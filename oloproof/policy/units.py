"""Independent units: replicates are averaged within a case, and cases within a group."""

from collections import Counter
from functools import lru_cache
from math import fsum
from typing import Generic, NamedTuple, TypeVar

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case
from oloproof.policy.observations import Values
from oloproof.stats.tries import pass_all, pass_any

T = TypeVar("T")

BEYOND = 1e300
"""Stands for a missing value that might have been any size."""

_CHANCES = {MetricKind.PASS_ALL.value: pass_all, MetricKind.PASS_ANY.value: pass_any}


class Unit(NamedTuple):
    """Its value if all that is missing were lowest, or highest; and that of what was seen."""

    low: float
    high: float
    seen: float | None


def unit_of(metric: Metric, values: Values) -> Unit:
    """One case's value for a bounded metric, from its replicates."""
    if not metric.k:
        return case_unit(values, metric.low, metric.high or 0)
    chance, passes, absent = _CHANCES[metric.kind], values.count(True), values.count(None)
    seen = len(values) - absent
    return Unit(
        chance(passes, len(values), metric.k),
        chance(passes + absent, len(values), metric.k),
        chance(passes, seen, metric.k) if seen >= metric.k else None,
    )


def case_unit(values: Values, low: float, high: float) -> Unit:
    if len(values) == 1:
        return _single(values[0], low, high)
    seen = [value for value in values if value is not None]
    total, absent, size = sum(seen), len(values) - len(seen), len(values)
    return Unit(
        (total + absent * low) / size,
        (total + absent * high) / size,
        total / len(seen) if seen else None,
    )


@lru_cache(maxsize=256)
def _single(value: float | None, low: float, high: float) -> Unit:
    return (
        Unit(low, high, None) if value is None else Unit(float(value), float(value), float(value))
    )


class Units:
    """Counts the values of a metric's independent units."""

    def __init__(self) -> None:
        self._alone: Counter[Unit] = Counter()
        self._groups: dict[str, list[Unit]] = {}

    def add(self, unit: Unit, group: str | None, times: int = 1) -> None:
        if group is None:
            self._alone[unit] += times
        else:
            self._groups.setdefault(group, []).append(unit)

    @property
    def pooled(self) -> bool:
        """Whether any unit has more than one case."""
        return any(len(members) > 1 for members in self._groups.values())

    def weights(self) -> tuple[Counter[float], Counter[float], Counter[float]]:
        """How often each low, high and seen value occurs."""
        lows, highs, seens = Counter[float](), Counter[float](), Counter[float]()
        for unit, n in (self._alone + Counter(map(_average, self._groups.values()))).items():
            lows[unit.low] += n
            highs[unit.high] += n
            if unit.seen is not None:
                seens[unit.seen] += n
        return lows, highs, seens


class Grouping(Generic[T]):
    """The cases of each unit, for a metric that is no plain average of them."""

    def __init__(self) -> None:
        self._alone: Counter[tuple[T, ...]] = Counter()
        self._groups: dict[str, list[T]] = {}

    def add(self, case: Case, value: T, times: int = 1) -> None:
        if case.group_id is None:
            self._alone[value,] += times
        else:
            self._groups.setdefault(case.group_id, []).append(value)

    def counts(self) -> Counter[tuple[T, ...]]:
        return self._alone + Counter(map(tuple, self._groups.values()))


class Representatives(Generic[T]):
    """One value for each unit, where values cannot be averaged. A group's lowest id gives it."""

    def __init__(self) -> None:
        self._alone: list[T] = []
        self._groups: dict[str, tuple[str, T]] = {}

    def add(self, case: Case, value: T, times: int = 1) -> None:
        if case.group_id is None:
            self._alone += [value] * times
        elif case.id <= self._groups.get(case.group_id, (case.id,))[0]:
            self._groups[case.group_id] = (case.id, value)

    def values(self) -> list[T]:
        return self._alone + [value for _, value in self._groups.values()]


def _average(members: list[Unit]) -> Unit:
    seen = [member.seen for member in members if member.seen is not None]
    return Unit(
        fsum(member.low for member in members) / len(members),
        fsum(member.high for member in members) / len(members),
        fsum(seen) / len(seen) if seen else None,
    )
