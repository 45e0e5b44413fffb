"""Canonical JSON and its digest. Changing either would make every stored result stale."""

import json
from collections.abc import Callable
from hashlib import sha256
from json.encoder import c_make_encoder, encode_basestring_ascii  # type: ignore[attr-defined]
from typing import Any

_NESTED = (dict, list)


def _encoder(sort_keys: bool) -> Callable[[Any], str]:
    """`JSONEncoder.encode` builds its C encoder anew for each value, which doubles the time."""
    refuse = json.JSONEncoder().default
    chunks = c_make_encoder(
        None, refuse, encode_basestring_ascii, None, ":", ",", sort_keys, False, False
    )
    return lambda value: "".join(chunks(value, 0))


canonical = _encoder(sort_keys=True)

# Keeps the order of keys. ASCII, so that a lone surrogate survives SQLite and pipes.
compact = _encoder(sort_keys=False)

# Text as `compact` writes it. Most keys and values are text, and this is several times faster.
quoted: Callable[[str], str] = encode_basestring_ascii


def digest_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def digest(value: Any) -> str:
    text = quoted(value) if type(value) is str else canonical(value)
    return sha256(text.encode()).hexdigest()[:32]


def order_of(value: Any) -> str:
    """What to add to a value's digest wherever the order of its keys matters too."""
    if not isinstance(value, _NESTED):
        return ""
    return "/" + sha256(compact(value).encode()).hexdigest()[:16]
