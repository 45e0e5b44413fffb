"""Puts named things after those that they need, or finds the cycle that prevents it."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter


def find_cycle(needs: Mapping[str, Sequence[str]]) -> list[str] | None:
    """The names on one cycle. Each needs the next, and the last is the first again."""
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return [*reversed(error.args[1])]
    return None


def in_order(needs: Mapping[str, Sequence[str]]) -> list[str]:
    """As written, except that nothing comes before what it needs. There must be no cycle."""
    ordered: list[str] = []
    while len(ordered) < len(needs):
        ready = (name for name in needs if name not in ordered and set(needs[name]) <= set(ordered))
        ordered.append(next(ready))
    return ordered
