"""What user code returned, as JSON."""

from __future__ import annotations

import json
import math
import reprlib
from collections.abc import Mapping
from enum import Enum
from typing import Any

MAX_DEPTH = 100
MAX_CHARACTERS = 32_000_000


class NotJson(Exception):
    """Raised when user code gives a value that JSON cannot hold."""


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        from dataclasses import fields

        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json")
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__module__ == "numpy":
        return value.tolist()
    raise TypeError


_encode = json.JSONEncoder(default=_plain, allow_nan=False, separators=(",", ":")).encode


def to_json(value: Any, name: str) -> str:
    try:
        text = _encode(value)
    except (TypeError, ValueError, RecursionError):
        _find_fault(value, name, name, 0)
        raise NotJson(f"{name} is not JSON data") from None
    if len(text) > MAX_CHARACTERS:
        raise NotJson(f"{name} is over {MAX_CHARACTERS // 1_000_000} MB")
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _find_fault(value, name, name, 0)
    return text


def _find_fault(value: Any, name: str, path: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise NotJson(f"{name} nests over {MAX_DEPTH} deep, or holds itself")
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, (str, int, float, type(None))):
                raise NotJson(f"{path} has the key {reprlib.repr(key)}, which is not text")
            _find_fault(item, name, f"{path}.{key}", depth + 1)
    elif isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            _find_fault(item, name, f"{path}.{index}", depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise NotJson(f"{path} is {json.dumps(value)} ({value}), which JSON cannot hold")
    elif not isinstance(value, (str, int, float, type(None))):
        try:
            plain = _plain(value)
        except (TypeError, ValueError):
            described = f"{reprlib.repr(value)} ({type(value).__name__})"
            raise NotJson(f"{path} is {described}, which JSON cannot hold") from None
        _find_fault(plain, name, path, depth + 1)
