"""What is noticed about a dataset as it is read, so that later checks need not read it again."""

from array import array
from collections.abc import Iterable
from typing import Any

from oloproof.core.records import Case

_MOST_KEYS = 2000
_MOST_UNUSED = 20


class Profile:
    """Facts about some cases. The profiles of a file's parts add up to that of the whole file."""

    def __init__(self) -> None:
        self.is_grouped = False
        self.has_expected = False
        self.found: set[str] = set()  # The mapped fields that some row has.
        self.unused: dict[str, None] = {}  # The fields that play no part, in the order met.
        self._answers_alone: dict[str, int] = {}  # Each with its first line.
        self._answers_beside_expected: set[str] = set()
        self._keys: set[str] = set()
        self._questions = array("q")  # A hash of each ungrouped case's input and `expected`.

    def add(self, case: Case) -> None:
        if case.group_id is None:
            self._questions.append(
                int(case.input_digest[:15], 16) ^ int(case.expected_digest[-15:] or "0", 16)
            )
        else:
            self.is_grouped = True
        if case.expected_digest:
            self.has_expected = True
        if type(case.expected) in (dict, list):
            self._add_keys(case.expected)
        if case.metadata:
            self._add_keys(case.metadata)

    def add_unused(self, fields: Iterable[str]) -> None:
        for field in fields:
            if len(self.unused) < _MOST_UNUSED:
                self.unused[field] = None

    def add_answer_field(self, field: str, line: int, is_beside_expected: bool) -> None:
        """Note an unused field that is named like an answer."""
        if is_beside_expected:
            self._answers_beside_expected.add(field)
        else:
            self._answers_alone.setdefault(field, line)

    def to_json(self) -> list[Any]:
        return [
            *(self.is_grouped, self.has_expected, [*self.found], [*self.unused]),
            *(self._answers_alone, [*self._answers_beside_expected], [*self._keys]),
            self._questions.tobytes().hex(),
        ]

    def extend(self, part: list[Any], lines_before: int) -> None:
        """Add the profile of a later part, as `to_json` gave it."""
        is_grouped, has_expected, found, unused, alone, beside, keys, questions = part
        self.is_grouped |= is_grouped
        self.has_expected |= has_expected
        self.found.update(found)
        self.add_unused(unused)
        for field, line in alone.items():
            self._answers_alone.setdefault(field, lines_before + line)
        self._answers_beside_expected.update(beside)
        if len(self._keys) <= _MOST_KEYS:
            self._keys.update(keys)
        self._questions.frombytes(bytes.fromhex(questions))

    @property
    def stray_answers(self) -> dict[str, int]:
        """Unused fields that are named like an answer, and are only in rows without `expected`."""
        beside = self._answers_beside_expected
        return {key: line for key, line in self._answers_alone.items() if key not in beside}

    @property
    def copies(self) -> int:
        """How many ungrouped cases repeat the input and `expected` of an earlier one."""
        return len(self._questions) - len(set(self._questions))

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
