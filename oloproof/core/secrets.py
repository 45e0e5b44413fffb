"""Which variables are secrets, and keeping their values out of files and output."""

import json
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cache
from hashlib import pbkdf2_hmac
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from oloproof.core import credentials

MARKER = "[secret:"
_ENDINGS = ("KEY", "TOKEN", "SECRET", "PASSWORD")

# Masking a shorter value would damage ordinary text more often than it hid a credential.
_SHORTEST = 8
_PLACEHOLDERS = ("password", "postgres", "changeme", "placeholder")


def is_secret_name(name: str) -> bool:
    """Whether a header or a config key is named like a secret.

    For variables, see `Secrets.covers`.
    """
    return name.upper().endswith(_ENDINGS)


class Secrets:
    """The secrets of one environment. `named` are variables that the config uses as keys."""

    def __init__(self, environ: Mapping[str, str], named: Iterable[str] = ()) -> None:
        self.named = frozenset(named)
        self._environ = environ
        self._values: dict[str, str] = {}  # By marker.
        self._forms: list[tuple[str, str]] = []  # Each way to spell one, the longest first.
        self.learn(environ)

    def covers(self, name: str, value: str | None = None) -> bool:
        """Whether the variable is a secret. Its value is the environment's, unless one is given."""
        if name in self.named:
            return True
        return credentials.is_credential(name, self._environ.get(name) if value is None else value)

    def is_in_a_variable(self, value: str) -> bool:
        return bool(value) and value in self._environ.values()

    def variables_holding(self, value: str) -> list[str]:
        return [name for name, held in self._environ.items() if held.strip() == value]

    def secret_variables(self) -> dict[str, str]:
        values = ((name, value.strip()) for name, value in self._environ.items())
        return {
            name: value for name, value in values if len(value) >= _SHORTEST and self.covers(name)
        }

    def public_part(self, value: str) -> str:
        """What counts of a variable that is no secret: a URL without its password."""
        return credentials.without_passwords(value)

    def learn(self, variables: Mapping[str, str]) -> None:
        """Mask each of these that is a secret, and the passwords inside the others."""
        for name, value in variables.items():
            if self.covers(name, value) or credentials.may_be_passphrase(name, value):
                self.add(name, value)
                continue
            for inner_name, key in credentials.keys_inside(name, value):
                self.add(inner_name, key)
            for match in credentials.passwords_in(value):
                self.add(name, match[1])
                self.add(name, unquote(match[1]))
                # However short or common a password is, it can be masked where it stands in a URL.
                marker = f"{MARKER}{name}]"
                self._values.setdefault(marker, match[1])
                self._add_forms({match[0]: credentials.in_place_of_password(match, marker)})

    def add(self, name: str, value: str) -> None:
        value = value.strip()
        if len(value) < _SHORTEST or value.lower() in _PLACEHOLDERS:
            return
        marker = f"{MARKER}{name}]"
        self._values.setdefault(marker, value)
        escaped = json.dumps(value)[1:-1]
        forms = (
            value,
            escaped,
            escaped.replace("/", "\\/"),
            json.dumps(escaped)[1:-1],
            json.dumps(value, ensure_ascii=False)[1:-1],
            quote(value, safe="", errors="replace"),
            quote(value, errors="replace"),
            quote_plus(value, errors="replace"),
        )
        self._add_forms(dict.fromkeys(forms, marker))

    def adopt(self, other: "Secrets") -> None:
        """Mask what `other` masks, too."""
        self.named |= other.named
        self._values |= other._values | self._values
        self._add_forms(dict(other._forms))

    def within(self, environ: Mapping[str, str]) -> "Secrets":
        """The same secrets for another environment. What either learns, both mask."""
        twin = copy(self)
        twin._environ = environ
        return twin

    def add_header(self, name: str, value: str) -> None:
        if name.lower() == "authorization" or is_secret_name(name):
            self.add(name, value.strip().rpartition(" ")[2])

    def mask(self, value: Any) -> Any:
        """`value`, with each secret in any of its texts replaced by a marker."""
        if not self._forms:
            return value
        return self._mask_text(value) if type(value) is str else _map_text(value, self._mask_text)

    def may_be_in(self, text: str) -> bool:
        """False if `mask` would leave the text as it is. It is quick for many texts, joined."""
        return any(secret[:_SHORTEST] in text for secret, _ in self._forms)

    def reveal(self, value: Any) -> Any:
        """Undo `mask`, so that a local check for a leaked key sees the leak."""
        return _map_text(value, self._reveal_text)

    def checksums(self, masked: str) -> dict[str, str]:
        """For each marker in the text, a checksum of the secret that `reveal` would put there."""
        return {m: checksum(m, value) for m, value in self._values.items() if m in masked}

    def _add_forms(self, forms: dict[str, str]) -> None:
        known = forms | dict(self._forms)
        self._forms[:] = sorted(known.items(), key=lambda pair: -len(pair[0]))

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


@cache
def checksum(marker: str, secret: str) -> str:
    """A checksum that shows when a secret has changed.

    It is too short to confirm a guess, and slow.
    """
    return pbkdf2_hmac("sha256", secret.encode(errors="replace"), marker.encode(), 50_000)[:3].hex()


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
