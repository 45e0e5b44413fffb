"""The functions of the language. A null argument gives null."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from oloproof.core.values import ABSENT, brief, dense_text, equal, is_number, kind_of, parse_json
from oloproof.expr.nodes import ExpressionError

MAX_TEXT = 50_000_000

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys(("text", "pattern", "old", "new"), ("text", lambda v: isinstance(v, str))),
    **dict.fromkeys(("list", "other"), ("a list", lambda v: isinstance(v, list))),
    "number": ("a number", is_number),
    "n": ("a whole number, 0 or more", lambda v: is_number(v) and v >= 0 and v == int(v)),
    "sized": ("text, a list or an object", lambda v: isinstance(v, str | list | dict)),
}


class Function(NamedTuple):
    """One function of the language, with the types that it takes."""

    parameters: tuple[str, ...]  # Each name is also the kind of value that it takes.
    apply: Callable[..., Any]

    def takes(self, arguments: int) -> bool:
        return arguments >= 1 if "…" in self.parameters else arguments == len(self.parameters)


def call(name: str, arguments: list[Any]) -> Any:
    if any(argument is None for argument in arguments):
        return None
    function = FUNCTIONS[name]
    for parameter, argument in zip(function.parameters, arguments, strict=False):
        if parameter in _KINDS and not _KINDS[parameter][1](argument):
            raise mismatch(name, _KINDS[parameter][0], argument)
    return function.apply(*arguments)


def mismatch(operation: str, wanted: str, value: Any) -> ExpressionError:
    hint = " Use number(…) to convert it." if "number" in wanted and isinstance(value, str) else ""
    return ExpressionError(
        f"{operation} needs {wanted}, but got {kind_of(value)}: {brief(value)}.{hint}"
    )


def compile_pattern(pattern: str) -> re.Pattern[str]:
    if "\b" in pattern:
        raise ExpressionError(
            "in YAML's double quotes, \\b is a backspace. Use single quotes, or none."
        )
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ExpressionError(f"{brief(pattern)} is not a regular expression: {error}") from None


def member(item: Any, items: list[Any]) -> bool:
    return any(equal(item, other) for other in items)


def _number(value: Any) -> int | float | None:
    if is_number(value):
        return value  # type: ignore[no-any-return]
    if not isinstance(value, str) or not _NUMBER.fullmatch(text := value.strip()):
        return None
    if not math.isfinite(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() and len(text) < 400 else float(text)


def _json(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return None if (parsed := parse_json(value)) is ABSENT else parsed


def _extract(text: str, pattern: str) -> str | None:
    compiled, last = compile_pattern(pattern), None
    for match in compiled.finditer(text):
        last = match
    return last[1 if compiled.groups else 0] if last else None


def _replace(text: str, old: str, new: str) -> str:
    if len(text) + text.count(old) * len(new) > MAX_TEXT:
        raise ExpressionError(f"replace would give over {MAX_TEXT:,} characters")
    return text.replace(old, new)


def _extreme(choose: Callable[..., Any]) -> Function:
    def apply(*values: Any) -> Any:
        items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
        for item in items:
            if not is_number(item):
                raise mismatch(choose.__name__, "numbers", item)
        return choose(items, default=None)

    return Function(("value", "…"), apply)


def _overlap(items: list[Any], other: list[Any]) -> int:
    shared: list[Any] = []
    for item in items:
        if member(item, other) and not member(item, shared):
            shared.append(item)
    return len(shared)


def _in_order(items: list[Any], other: list[Any]) -> bool:
    rest = iter(other)
    return all(any(equal(item, candidate) for candidate in rest) for item in items)


FUNCTIONS = {
    "len": Function(("sized",), len),
    "lower": Function(("text",), str.lower),
    "upper": Function(("text",), str.upper),
    "strip": Function(("text",), str.strip),
    "replace": Function(("text", "old", "new"), _replace),
    "abs": Function(("number",), abs),
    "min": _extreme(min),
    "max": _extreme(max),
    "number": Function(("value",), _number),
    "json": Function(("value",), _json),
    "text": Function(("value",), dense_text),
    "matches": Function(("text", "pattern"), lambda t, p: bool(compile_pattern(p).search(t))),
    "extract": Function(("text", "pattern"), _extract),
    "first": Function(("list", "n"), lambda items, n: items[: int(n)]),
    "subset": Function(("list", "other"), lambda a, b: all(member(item, b) for item in a)),
    "overlap": Function(("list", "other"), _overlap),
    "in_order": Function(("list", "other"), _in_order),
}
