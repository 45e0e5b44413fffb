"""Server-sent events, cut from a stream of bytes. Only CR and LF end a line, never U+2028."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from oloproof.core.canonical import compact

DONE = b"data: [DONE]\n\n"
_END = re.compile(rb"\r\n\r\n|\n\r?\n|\r\r")


class Event(NamedTuple):
    """One server-sent event, with the bytes that it came from."""

    raw: bytes
    data: str | None  # None for a comment.

    @property
    def name(self) -> str:
        lines = (line[6:] for line in self.raw.splitlines() if line.startswith(b"event:"))
        return next(lines, b"").strip().decode(errors="replace")


class Events:
    """Splits a stream into events as its bytes arrive."""

    def __init__(self) -> None:
        self._rest = bytearray()

    def feed(self, data: bytes) -> list[Event]:
        """Empty `data` is the end of the stream, which ends its last event too."""
        searched = max(0, len(self._rest) - 3)
        self._rest += data or (b"\n\n" if self._rest.strip() else b"")
        ends = [0, *(match.end() for match in _END.finditer(self._rest, searched))]
        found = [_event(bytes(self._rest[start:end])) for start, end in pairwise(ends)]
        del self._rest[: ends[-1]]
        return found


def data_in(stream: bytes) -> list[str]:
    """The data of each event in a whole stream. For that, this is much faster than `Events`."""
    found, lines = [], []
    for line in (*stream.splitlines(), b""):
        if line.startswith(b"data:"):
            lines.append(line[5:].strip())
        elif lines and not line:
            found.append(b"\n".join(lines).decode(errors="replace"))
            lines = []
    return found


def encoded(data: Any) -> bytes:
    return f"data: {compact(data)}\n\n".encode()


def _event(raw: bytes) -> Event:
    lines = [line[5:].strip() for line in raw.splitlines() if line.startswith(b"data:")]
    return Event(raw, b"\n".join(lines).decode(errors="replace") if any(lines) else None)
