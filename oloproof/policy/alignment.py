"""Which case of one run is the same case in another.

Gates, reports, `inspect` and experiments all pair cases here, so they always agree.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Protocol, TypeVar

from oloproof.core.records import Case
from oloproof.core.runs import Run
from oloproof.policy.observations import Observation, Records, observations


class HasCase(Protocol):
    """Anything that belongs to a case, and so can be aligned."""

    @property
    def case(self) -> Case: ...


T = TypeVar("T", bound=HasCase)

# How the cases that found no partner of their own id are matched, the closest match first.
_FALLBACKS: tuple[Callable[[Case], Hashable], ...] = (
    lambda case: (case.question, case.metadata_digest),
    lambda case: case.question,
    lambda case: case.id,
)


def aligned(runs: Sequence[Run], records: Records) -> Iterator[Sequence[Observation | None]]:
    """Each case once, with what each run has for it. See `align`."""
    return align([observations(run, records) for run in runs])


def align(sides: Sequence[Iterable[T]]) -> Iterator[Sequence[T | None]]:
    """Line up several lists of cases. A row has one place for each side, None if it is absent.

    Cases match by id, input and `expected`, and then by input and `expected` alone, in order.
    Those left share a row if they share an id, but they are no pair: see `is_pair`.

    Only cases that are still waiting for a partner are held in memory.
    """
    waiting: dict[Hashable, list[T | None]] = {}
    for row in zip_longest(*sides):
        if None not in row and len({_identity(each.case) for each in row}) == 1:
            yield row
            continue
        for side, each in enumerate(row):
            if each is not None:
                found = waiting.setdefault(key := _identity(each.case), [None] * len(sides))
                found[side] = each
                if None not in found:
                    yield waiting.pop(key)
    rows = [*waiting.values()]
    waiting.clear()
    for fallback in _FALLBACKS:
        rows = _merged(rows, fallback)
    yield from rows


def is_pair(one: HasCase, other: HasCase) -> bool:
    """Whether two cases of one row can be compared: they ask and expect the same."""
    return one.case.question == other.case.question


def too_few_pairs(pairs: int, smaller_side: int) -> bool:
    """Whether so few cases paired that a comparison says nothing of the dataset."""
    return 2 * pairs < smaller_side


def _identity(case: Case) -> Hashable:
    return case.id, case.input_digest, case.expected_digest


def _merged(rows: list[list[T | None]], key: Callable[[Case], Hashable]) -> list[list[T | None]]:
    """Join each incomplete row to the first one with its key that has room for all its cases."""
    merged = []
    incomplete: dict[Hashable, dict[frozenset[int], deque[list[T | None]]]] = {}
    for row in rows:
        if None not in row:
            merged.append(row)
            continue
        cases = {side: each for side, each in enumerate(row) if each is not None}
        queues = incomplete.setdefault(key(next(iter(cases.values())).case), {})
        taken = next((sides for sides, q in queues.items() if q and sides.isdisjoint(cases)), None)
        if taken is None:
            merged.append(target := row)
        else:
            target = queues[taken].popleft()
            for side, each in cases.items():
                target[side] = each
        if None in target:
            queues.setdefault(frozenset(cases).union(taken or ()), deque()).append(target)
    return merged
