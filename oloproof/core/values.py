"""JSON values: paths into them, strict equality, and how they read as text."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final

Location = tuple[str | int, ...]
"""The keys and indexes that lead to a value inside JSON data."""

MAX_DEPTH = 100
ABSENT: Final = object()


def split_path(path: str | None) -> tuple[str, ...]:
    return tuple(path.split(".")) if path else ()


def lookup(value: Any, path: Sequence[str]) -> Any:
    """The value at `path`, or ABSENT. `*` maps over a list, and is absent if any item's part is."""
    for position, step in enumerate(path):
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif not isinstance(value, list):
            return ABSENT
        elif step == "*":
            items = [lookup(item, path[position + 1 :]) for item in value]
            return ABSENT if any(item is ABSENT for item in items) else items
        elif step.removeprefix("-").isdecimal() and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return ABSENT
    return value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_amount(value: Any) -> bool:
    """Whether it could be a count of tokens, or a cost."""
    return is_number(value) and 0 <= value < 1e15


def equal(left: Any, right: Any) -> bool:
    """JSON equality: 1 equals 1.0, but neither "1" nor true."""
    if isinstance(left, str):
        return bool(left == right)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(v, right[k]) for k, v in left.items())
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    return True


def leaves(value: Any) -> Iterator[str]:
    """Every scalar inside `value`, as text. Nulls and keys are left out."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield as_text(value)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def dense_text(value: Any) -> str:
    """Text as it is, and any other value as JSON with no spaces, as JavaScript writes it."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def brief(value: Any, limit: int = 80) -> str:
    """A value for a message: JSON, so that text shows its quotes, and cut to `limit`."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def kind_of(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true or false"
    kinds: dict[type, str] = {str: "text", list: "a list", dict: "an object"}
    return kinds.get(type(value), "a number")


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def parse_json(text: str, *, lenient: bool = False) -> Any:
    """The data, or ABSENT if it is not JSON that can be stored. If `lenient`, NaN is null."""
    try:
        data, end = (_scan_leniently if lenient else _scan)(text := text.strip(" \t\r\n"), 0)
    except (StopIteration, ValueError, RecursionError):
        return ABSENT
    may_be_deep = end > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH
    return ABSENT if end < len(text) or (may_be_deep and too_deep(data)) else data


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _scanner(parse_constant: Callable[[str], Any]) -> Callable[[str, int], tuple[Any, int]]:
    decoder: Any = json.JSONDecoder(parse_constant=parse_constant, parse_float=_finite)
    return decoder.scan_once  # type: ignore[no-any-return]


_scan, _scan_leniently = _scanner(_finite), _scanner(lambda _: None)
