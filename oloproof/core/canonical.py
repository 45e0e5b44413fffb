"""Canonical JSON and its digest. Changing either would make every stored result stale."""

import json
from collections.abc import Callable
from hashlib import sha256
from json.encoder import c_make_encoder, encode_basestring_ascii  # type: ignore[attr-defined]
from typing import Any

quoted: Callable[[str], str] = encode_basestring_ascii


def _encoder(sort_keys: bool) -> Callable[[Any], str]:
    """JSONEncoder.encode, without its cost of setting up the C encoder for every value."""
    encode = c_make_encoder(
        None,
        json.JSONEncoder().default,
        quoted,
        None,
        ":",
        ",",
        sort_keys,
        False,
        False,
    )
    return lambda value: quoted(value) if type(value) is str else "".join(encode(value, 0))


canonical = _encoder(sort_keys=True)

# Keeps the order of keys. ASCII, so that a lone surrogate survives SQLite and pipes.
compact = _encoder(sort_keys=False)


def digest_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def digest(value: Any) -> str:
    return sha256(canonical(value).encode()).hexdigest()[:32]


def order_of(value: Any) -> str:
    """What to add to a value's digest wherever the order of its keys matters too."""
    if not isinstance(value, dict | list):
        return ""
    return "/" + sha256(compact(value).encode()).hexdigest()[:16]
