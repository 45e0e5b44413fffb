"""Says where two requests to a model first differ."""

from itertools import zip_longest
from typing import Any

from oloproof.core.calls import Request
from oloproof.core.values import ABSENT, brief

_BEFORE, _AFTER = 25, 45  # The characters shown around the first one that differs.


def first_difference(old: Request, new: Request) -> str:
    """A clause such as `messages[0].content changed from "a" to "b"`. Empty if they are equal."""
    if (old.method, old.url) != (new.method, new.url):
        return _changed("its address", f"{old.method} {old.url}", f"{new.method} {new.url}")
    found = _within("", old.body, new.body)
    if not found and old.routing != new.routing:
        return "its headers changed, or its client's settings did"
    return found


def _within(path: str, old: Any, new: Any) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        inner = (
            _within(
                f"{path}.{name}".removeprefix("."), old.get(name, ABSENT), new.get(name, ABSENT)
            )
            for name in new | old
        )
        reordered = f"the order of the keys in {path or 'its body'} changed"
        return next(filter(None, inner), "" if [*old] == [*new] else reordered)
    if isinstance(old, list) and isinstance(new, list):
        pairs = enumerate(zip_longest(old, new, fillvalue=ABSENT))
        return next(filter(None, (_within(f"{path}[{n}]", *pair) for n, pair in pairs)), "")
    if old is ABSENT or new is ABSENT:
        return f"{path} was added ({brief(new)})" if old is ABSENT else f"{path} was removed"
    return "" if type(old) is type(new) and old == new else _changed(path or "its body", old, new)


def _changed(what: str, old: Any, new: Any) -> str:
    if isinstance(old, str) and isinstance(new, str):
        same = next(n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b)
        old, new = _around(old, same), _around(new, same)
    return f"{what} changed from {brief(old, 120)} to {brief(new, 120)}"


def _around(text: str, position: int) -> str:
    start, end = max(0, position - _BEFORE), position + _AFTER
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
