"""Finds the list of cases inside a JSON or YAML object."""

from collections.abc import Iterator
from typing import Any

from oloproof.config.dataset.source import Source, fold
from oloproof.core.values import Location, kind_of

_DEEPEST = 4
_USUAL = ("cases", "tests", "examples", "rows", "data", "items")
_ONE_LIST = "Write the cases as a list, or name the list: dataset: {path: …, list: KEY}."


def path_to_cases(source: Source, data: Any) -> Location:
    """The keys that lead to the list. Raises unless the config names it or only one could be it."""
    if not isinstance(data, dict):
        raise source.error(1, f"a dataset must be a list of cases, not {kind_of(data)}", _ONE_LIST)
    lists = dict(_lists_in(data, ()))
    names = {".".join(map(str, path)): path for path in lists}
    if (wanted := source.list_path) is not None:
        alike = [path for name, path in names.items() if fold(name) == fold(wanted)]
        if wanted not in names and len(alike) != 1:
            hint = f"Its lists are: {', '.join(names) or 'none'}."
            raise source.error(1, f"there is no list at '{wanted}'", hint)
        return names.get(wanted) or alike[0]
    if _has_input(source, data):
        raise source.error(1, "this is one case, and a dataset must be a list of cases", _ONE_LIST)
    of_objects = [n for n, path in names.items() if any(isinstance(r, dict) for r in lists[path])]
    of_cases = [n for n in of_objects if any(_has_input(source, row) for row in lists[names[n]])]
    found = of_cases or of_objects
    if found and fold(found[0]) not in _USUAL:  # An empty list may be the one that was meant.
        found = [*found, *(name for name, path in names.items() if not lists[path])]
    if len(found) == 1:
        return names[found[0]]
    if not found:
        raise source.error(1, "this object holds no list of cases", _ONE_LIST)
    hint = f"Name one, as in dataset: {{path: …, list: {found[0]}}}."
    raise source.error(1, f"the cases could be in any of: {', '.join(found[:10])}", hint)


def _lists_in(data: dict[str, Any], path: Location) -> Iterator[tuple[Location, list[Any]]]:
    for key, value in data.items():
        if isinstance(value, list):
            yield (*path, key), value
        elif isinstance(value, dict) and len(path) < _DEEPEST:
            yield from _lists_in(value, (*path, key))


def _has_input(source: Source, row: Any) -> bool:
    head = fold(source.names("input")[0].partition(".")[0])
    return isinstance(row, dict) and head in map(fold, row)
