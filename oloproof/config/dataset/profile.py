"""What is noticed about a dataset as it is read, so that later checks need not read it again."""

from array import array
from typing import Any

from oloproof.core.records import Case

_MOST_KEYS = 2000
_BUCKETS = 256


class Profile:
    def __init__(self) -> None:
        self._keys: set[str] = set()
        # Eight bytes for each case. They are split up so that no set ever holds them all.
        self._questions = [array("q") for _ in range(_BUCKETS)]

    def add(self, case: Case) -> None:
        if case.group_id is None:
            question = hash(case.input_digest + case.expected_digest)
            self._questions[question % _BUCKETS].append(question)
        if type(case.expected) in (dict, list):
            self._add_keys(case.expected)
        if case.metadata:
            self._add_keys(case.metadata)

    @property
    def copies(self) -> int:
        """How many ungrouped cases repeat the input and `expected` of an earlier one."""
        return sum(len(bucket) - len(set(bucket)) for bucket in self._questions)

    @property
    def keys(self) -> list[str] | None:
        """Every key inside `expected` and `metadata`, at any depth. None if there are too many."""
        return sorted(self._keys) if len(self._keys) <= _MOST_KEYS else None

    def _add_keys(self, value: Any) -> None:
        if len(self._keys) > _MOST_KEYS:
            return
        if type(value) is dict:
            self._keys.update(value)
            value = value.values()
        for item in value:
            if type(item) in (dict, list):
                self._add_keys(item)
