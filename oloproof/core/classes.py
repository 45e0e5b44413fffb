"""A classifier's labels, as text. A CSV cell, a number and a bool can then name the same class."""

import re
from collections.abc import Sequence
from typing import Any

from oloproof.core.records import Case
from oloproof.core.values import ABSENT, as_text, lookup

PREDICTED = "predicted"
"""The artifact in which a classifier's evaluator keeps the class that was predicted."""

_WHOLE = re.compile(r"(-?\d+)\.0+")
_AS_NUMBERS = {"true": "1", "false": "0"}


def label_of(value: Any) -> str | None:
    """A label as text. Gives None for a list or an object, which names no class."""
    if value is ABSENT or isinstance(value, list | dict):
        return None
    text = as_text(value).strip()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def class_of(label: str) -> str:
    """The class that a label names. As in Python, true is 1 and false is 0."""
    return _AS_NUMBERS.get(label.lower(), label)


def true_label(case: Case, path: Sequence[str]) -> str | None:
    """The case's true label, or None. An `expected` that is a bare label needs no path."""
    found = lookup(case.expected, path) if isinstance(case.expected, list | dict) else case.expected
    return None if found is None else label_of(found) or None
