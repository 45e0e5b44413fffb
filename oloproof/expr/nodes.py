"""The syntax tree, and the errors of the language."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

Path = tuple[str, ...]


class ExpressionError(Exception):
    """The text does not parse, or its operations do not fit the data."""


class AbsentPath(ExpressionError):
    """An expression read a path that the data does not have."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{'.'.join(path)} is absent")


class Node(NamedTuple):
    """One node of a syntax tree.

    `value` is a literal, a path, a function's name or the operators, according to `kind`.
    """

    kind: str
    value: Any = None
    children: tuple[Node, ...] = ()

    @property
    def parses_case_data(self) -> bool:
        """Whether it is `json` of a part of the dataset. An output must still be real JSON."""
        if (self.kind, self.value) != ("call", "json") or self.children[0].kind != "path":
            return False
        return self.children[0].value[0] in ("input", "expected", "metadata")

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()
