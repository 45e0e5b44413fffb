"""A rubric may name parts of the case. Any other braces in it are text, and stay as they are."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from oloproof.core.values import ABSENT, as_text, lookup
from oloproof.evaluators.base import Unjudgeable

_PLACEHOLDER = re.compile(
    r"""\{\{\s*([a-z_]+)((?:\.[\w*-]+|\[(?:-?\d+|\*|"[^"]*"|'[^']*')\])*)\s*\}\}"""
)
_BRACES = re.compile(r"\{\{\s*(\w+)[^{}]*\}\}")
_STEP = re.compile(r"""\.([\w*-]+)|\[(-?\d+|\*)\]|\["([^"]*)"\]|\['([^']*)'\]""")


class Rubric:
    """A rubric's text, with the paths that are filled in from each case."""

    def __init__(self, text: str, roots: Collection[str]) -> None:
        self._text = text
        self._roots = roots
        self.paths = [*dict.fromkeys(filter(None, map(self._path, _PLACEHOLDER.finditer(text))))]

    def slips(self) -> list[str]:
        """What looks meant as a path, and yet is none: a misspelt name, or one with a filter."""
        from difflib import get_close_matches

        return [
            match[0]
            for match in _BRACES.finditer(self._text)
            if not ((plain := _PLACEHOLDER.fullmatch(match[0])) and self._path(plain))
            if match[1] in self._roots or get_close_matches(match[1], self._roots, cutoff=0.85)
        ]

    def filled(self, scope: Mapping[str, Any]) -> str:
        def fill(match: re.Match[str]) -> str:
            if (path := self._path(match)) is None:
                return match[0]
            if (value := lookup(scope, path)) is ABSENT:
                cause = f"the rubric reads '{'.'.join(path)}', which this case lacks"
                raise Unjudgeable(cause, "Add it to the case, or leave the case out with `where`.")
            return as_text(value)

        return _PLACEHOLDER.sub(fill, self._text) if self.paths else self._text

    def _path(self, match: re.Match[str]) -> tuple[str, ...] | None:
        steps = ("".join(groups) for groups in _STEP.findall(match[2]))
        return (match[1], *steps) if match[1] in self._roots else None
