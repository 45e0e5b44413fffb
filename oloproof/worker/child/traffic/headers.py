"""Headers as text, whichever form a library gives them in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

Headers = Iterable[tuple[Any, Any]]
Named = list[tuple[str, str]]


def header(headers: Named, wanted: str) -> str:
    """The value in lower case, or empty text."""
    for name, value in headers:
        if name.lower() == wanted:
            return value.strip().lower()
    return ""


def framing(headers: Named) -> tuple[str, str]:
    """A reply's Content-Encoding and Content-Length, each as `header` gives it."""
    encoding = length = ""
    for name, value in reversed(headers):
        if (name := name.lower()) == "content-encoding":
            encoding = value.strip().lower()
        elif name == "content-length":
            length = value.strip()
    return encoding, length


def as_text(headers: Headers) -> list[tuple[str, str]]:
    return [
        (
            name.decode("latin-1") if isinstance(name, bytes) else str(name),
            value.decode("latin-1") if isinstance(value, bytes) else _as_written(value),
        )
        for name, value in headers
    ]


def _as_written(value: Any) -> str:
    """Some libraries refuse a value that is no text, so a zero byte marks it as malformed."""
    return value if isinstance(value, str) else f"\0{value}"
