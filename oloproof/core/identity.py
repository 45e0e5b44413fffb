"""Settings as named key parts."""

from collections.abc import Mapping
from typing import Any

from oloproof.core.canonical import canonical, digest
from oloproof.core.records import Parts
from oloproof.core.secrets import is_secret_name

KEY_ORDER = "the order of keys"

_LONGEST_SHOWN = 60


def hidden(value: Any) -> str:
    return "#" + digest(value)


def parts_of(settings: Mapping[str, Any]) -> Parts:
    """Turn settings into key parts.

    A short scalar stands as itself, so that `explain` can show it. The rest are digests.
    """
    parts = {}
    for name, value in settings.items():
        text = canonical(value)
        plain = len(text) <= _LONGEST_SHOWN and not isinstance(value, dict | list)
        credential = is_secret_name(name) or ("://" in text and ("@" in text or "?" in text))
        parts[name] = text if plain and not credential else hidden(value)
    return parts
