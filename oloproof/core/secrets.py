"""Which variables are secrets, and keeping their values out of files and output."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

_ENDINGS = ("KEY", "TOKEN", "SECRET", "PASSWORD")

# Masking a shorter value would damage ordinary text more often than it hid a credential.
_SHORTEST = 8


def is_secret_name(name: str) -> bool:
    return name.upper().endswith(_ENDINGS)


class Secrets:
    def __init__(self, environ: Mapping[str, str], named: Iterable[str] = ()) -> None:
        self._named = frozenset(named)
        self._markers: list[tuple[str, str]] = []
        for name, value in environ.items():
            if self.covers(name):
                self.add(name, value)

    def covers(self, name: str) -> bool:
        return name in self._named or is_secret_name(name)

    def add(self, name: str, value: str) -> None:
        if len(value := value.strip()) >= _SHORTEST:
            self._markers.append((value, f"[secret:{name}]"))
            self._markers.sort(key=lambda pair: -len(pair[0]))

    def adopt(self, other: "Secrets") -> None:
        """Mask what `other` masks, too."""
        self._markers = sorted({*self._markers, *other._markers}, key=lambda pair: -len(pair[0]))

    def add_header(self, name: str, value: str) -> None:
        if name.lower() == "authorization" or is_secret_name(name):
            self.add(name, value.strip().rpartition(" ")[2])

    def mask(self, value: Any) -> Any:
        """`value`, with each secret in any of its texts replaced by a marker."""
        return _map_text(value, self._mask_text) if self._markers else value

    def reveal(self, value: Any) -> Any:
        """Undo `mask`, so that a local check for a leaked key sees the leak."""
        return _map_text(value, self._reveal_text)

    def _mask_text(self, text: str) -> str:
        for secret, marker in self._markers:
            text = text.replace(secret, marker)
        return text

    def _reveal_text(self, text: str) -> str:
        for secret, marker in self._markers:
            text = text.replace(marker, secret)
        return text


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
