"""Canonical JSON and its digest. Changing either would make every stored result stale."""

import json
from hashlib import sha256
from typing import Any

canonical = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False
).encode

# Keeps the order of keys. ASCII, so that a lone surrogate survives SQLite and pipes.
compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def digest_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def digest(value: Any) -> str:
    return digest_bytes(canonical(value).encode())
