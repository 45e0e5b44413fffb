"""Which variables are secrets, and keeping their values out of files and output."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote

MARKER = "[secret:"
_ENDINGS = ("KEY", "TOKEN", "SECRET", "PASSWORD")

# Masking a shorter value would damage ordinary text more often than it hid a credential.
_SHORTEST = 8


def is_secret_name(name: str) -> bool:
    return name.upper().endswith(_ENDINGS)


class Secrets:
    def __init__(self, environ: Mapping[str, str], named: Iterable[str] = ()) -> None:
        self.named = frozenset(named)
        self._values: dict[str, str] = {}  # By marker.
        self._forms: list[tuple[str, str]] = []  # Each way to spell one, the longest first.
        for name, value in environ.items():
            if self.covers(name):
                self.add(name, value)

    def covers(self, name: str) -> bool:
        return name in self.named or is_secret_name(name)

    def add(self, name: str, value: str) -> None:
        if len(value := value.strip()) < _SHORTEST:
            return
        marker = f"{MARKER}{name}]"
        self._values.setdefault(marker, value)
        escaped = json.dumps(value)[1:-1]
        forms = (
            value,
            escaped,
            escaped.replace("/", "\\/"),
            quote(value, safe="", errors="replace"),
        )
        known = dict.fromkeys(forms, marker) | dict(self._forms)
        self._forms = sorted(known.items(), key=lambda pair: -len(pair[0]))

    def adopt(self, other: "Secrets") -> None:
        """Mask what `other` masks, too."""
        self.named |= other.named
        for marker, value in other._values.items():
            self.add(marker[len(MARKER) : -1], value)

    def add_header(self, name: str, value: str) -> None:
        if name.lower() == "authorization" or is_secret_name(name):
            self.add(name, value.strip().rpartition(" ")[2])

    def mask(self, value: Any) -> Any:
        """`value`, with each secret in any of its texts replaced by a marker."""
        return _map_text(value, self._mask_text) if self._forms else value

    def reveal(self, value: Any) -> Any:
        """Undo `mask`, so that a local check for a leaked key sees the leak."""
        return _map_text(value, self._reveal_text)

    def _mask_text(self, text: str) -> str:
        for secret, marker in self._forms:
            if secret[:_SHORTEST] in text:
                *cut, last = text.replace(secret, marker).split("…")
                text = "…".join([*(_without_start(piece, secret, marker) for piece in cut), last])
        return text

    def _reveal_text(self, text: str) -> str:
        for marker, secret in self._values.items():
            text = text.replace(marker, secret)
        return text


def _without_start(piece: str, secret: str, marker: str) -> str:
    """A message that was cut short may end in the start of a secret."""
    start = piece.find(secret[:_SHORTEST], max(0, len(piece) - len(secret)))
    return piece[:start] + marker if start >= 0 and secret.startswith(piece[start:]) else piece


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    if isinstance(value, tuple):
        return type(value)(*(_map_text(item, change) for item in value))  # A named tuple.
    if isinstance(value, dict):
        return {change(key): _map_text(item, change) for key, item in value.items()}
    return value
