"""Text, or a structure of texts, with `{{ … }}` in it."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Protocol

from oloproof.core.values import as_text
from oloproof.expr.expression import Expression
from oloproof.expr.nodes import ExpressionError

_PLACEHOLDER = re.compile(r"""\{\{((?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[^"'{}])*+)\}\}""")

Pieces = tuple[str | Expression, ...]


class AnyTemplate(Protocol):
    """A template in the built-in language, or in Jinja."""

    source: Any

    @property
    def expressions(self) -> tuple[Expression, ...]: ...

    @property
    def paths(self) -> tuple[tuple[str, ...], ...]: ...

    def render(self, scope: Mapping[str, Any]) -> Any: ...


class Template:
    """A template in the built-in language.

    The source is split once and data is only ever joined in, so no data is rendered twice.
    """

    def __init__(self, source: Any) -> None:
        self.source = source

    @cached_property
    def _compiled(self) -> Any:
        return _compile(self.source)

    @cached_property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(_expressions(self._compiled))

    @cached_property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        return tuple(dict.fromkeys(path for e in self.expressions for path in e.paths))

    def render(self, scope: Mapping[str, Any]) -> Any:
        """A text that is one whole `{{ … }}` keeps its value's JSON type."""
        return _render(self._compiled, scope)

    @property
    def parts(self) -> Pieces:
        """A text template's own text and its expressions, in order."""
        return tuple(self._compiled)

    def pieces(self, scope: Mapping[str, Any]) -> Iterator[tuple[str, bool]]:
        """A text template's parts in order, each with whether it is data."""
        for piece in self._compiled:
            yield (
                (piece, False) if isinstance(piece, str) else (as_text(piece.evaluate(scope)), True)
            )


def _compile(source: Any) -> Any:
    if isinstance(source, dict):
        return {key: _compile(value) for key, value in source.items()}
    if isinstance(source, list):
        return [_compile(value) for value in source]
    return _split(source) if isinstance(source, str) else source


def _split(text: str) -> Pieces:
    pieces: list[str | Expression] = []
    position = 0
    while (start := text.find("{{", position)) >= 0:
        while text.startswith("{", start + 2):  # In {{{ x }}}, the outer braces are text.
            start += 1
        match = _PLACEHOLDER.match(text, start)
        if match is None:
            raise ExpressionError(
                f"{text[start : start + 30]!r} is never closed by }}}}. "
                "For the braces themselves, write {{ '{{' }}."
            )
        pieces += [text[position:start], Expression(match[1].strip())]
        position = match.end()
    return tuple(piece for piece in (*pieces, text[position:]) if piece != "")


def _expressions(compiled: Any) -> Iterator[Expression]:
    if isinstance(compiled, Expression):
        yield compiled
    elif isinstance(compiled, dict | list | tuple):
        for item in compiled.values() if isinstance(compiled, dict) else compiled:
            yield from _expressions(item)


def _render(compiled: Any, scope: Mapping[str, Any]) -> Any:
    if isinstance(compiled, dict):
        return {key: _render(value, scope) for key, value in compiled.items()}
    if isinstance(compiled, list):
        return [_render(value, scope) for value in compiled]
    if not isinstance(compiled, tuple):
        return compiled
    values = [piece if isinstance(piece, str) else piece.evaluate(scope) for piece in compiled]
    return values[0] if len(values) == 1 else "".join(map(as_text, values))
