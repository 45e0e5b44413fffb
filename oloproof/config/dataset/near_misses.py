"""Misspelt keys inside a case's `expected` or `metadata`, which would silently exclude it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from oloproof.config.dataset.source import fold
from oloproof.core.records import Case
from oloproof.core.values import ABSENT, lookup

Path = tuple[str, ...]


class Need(NamedTuple):
    """A path into each case that an evaluator or a rule reads."""

    reader: str
    path: Path
    concerns: Callable[[Case], bool]  # False for a case that it leaves out on purpose.


class NearMiss(NamedTuple):
    """A key in the dataset that looks like a typo."""

    case_id: str  # The first case that has it.
    written: str
    meant: str
    reader: str
    cases: int


def find_near_misses(
    needs: Sequence[Need], keys: Sequence[str] | None, cases: Iterable[Case]
) -> list[NearMiss]:
    """Find keys that stand where a needed key is absent, and are one slip away from it.

    `keys` are all the dataset's inner keys, if known. `cases` is read only if one is suspect.
    A key is no slip if something reads it, or if any case has it beside the needed key.
    """
    read = {need.path[:end] for need in needs for end in range(2, len(need.path) + 1)}
    suspects = [
        (need, need.path[:depth], meant)
        for need in needs
        for depth, meant in enumerate(need.path)
        if depth and (keys is None or any(is_near_miss(key, meant) for key in keys))
    ]
    found: dict[tuple[Path, str, str], NearMiss] = {}
    last_case: dict[tuple[Path, str, str], str] = {}
    distinct = set()
    for case in cases if suspects else ():
        for need, parent, meant in suspects:
            for holder in _objects_at(case, parent):
                for key in holder:
                    if not is_near_miss(key, meant) or (*parent, key) in read:
                        continue
                    slip = parent, key, meant
                    if meant in holder:
                        distinct.add(slip)
                    elif last_case.get(slip) != case.id and need.concerns(case):
                        written, wanted = (".".join((*parent, each)) for each in (key, meant))
                        first = found.get(slip, NearMiss(case.id, written, wanted, need.reader, 0))
                        found[slip], last_case[slip] = (
                            first._replace(cases=first.cases + 1),
                            case.id,
                        )
    return [miss for slip, miss in found.items() if slip not in distinct]


def is_near_miss(key: str, meant: str) -> bool:
    """Whether two keys differ only in case, in separators, or by one slip of a finger."""
    if key == meant or abs(len(key) - len(meant)) > 3:
        return False
    one, other = (fold(name).replace("_", "") for name in (key, meant))
    if one == other:
        return True
    if max(len(one), len(other)) < 4:
        return False
    while one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    if one[:1].isdigit() or other[:1].isdigit():  # answer1 and answer2 are two keys.
        return False
    swapped = one[1::-1] + one[2:]
    return other in (one[1:], swapped) or other[1:] in (one, one[1:])


def _objects_at(case: Case, path: Path) -> Iterator[dict[str, Any]]:
    """The object at a path, or with `*` in it each of them."""
    value = lookup(case.scope(), path)
    values = [] if value is ABSENT else [value]
    for _ in range(path.count("*")):
        values = [item for each in values if isinstance(each, list) for item in each]
    return (each for each in values if isinstance(each, dict))
