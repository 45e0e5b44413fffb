"""Rows to cases: mapping, checks and ids."""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from oloproof.config.dataset.profile import Profile
from oloproof.config.dataset.source import ASSERT, ROLES, Source, fold
from oloproof.config.dataset.structured import Rows, json_rows, jsonl_rows, yaml_rows
from oloproof.config.dataset.table import place, table_rows
from oloproof.core.canonical import compact, digest
from oloproof.core.records import Case
from oloproof.core.values import ABSENT, MAX_DEPTH, brief, kind_of, lookup, parse_json, too_deep
from oloproof.errors import ConfigError, Problem, closest

_MOST_PROBLEMS = 20
_ANSWER_NAME = re.compile(
    r"expected_.*|(ground_?truth|reference|gold|golden|ideal|correct|target)"
    r"(_?(answer|output|response|label|text))?s?|answers?|labels?"
)
_USUAL_CHECKS = ("contains", "exact_match", "regex", "expression", "rubric_judge", "similar")
_READERS = {
    ".json": json_rows,
    ".yaml": yaml_rows,
    ".yml": yaml_rows,
    ".csv": table_rows,
    ".tsv": table_rows,
}


def rows_in(file: Source) -> Rows:
    """The rows of one file, in whichever format its name gives."""
    return _READERS.get(file.suffix, jsonl_rows)(file)


class _BadRow(Exception):
    """A message and a hint, to which the reader adds the line."""


class CaseReader:
    """Iterates over the good cases, each with its JSON. At the end it raises for any bad ones."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._names = {role: source.names(role) for role in source.roles}
        self._heads = {
            fold(head): head
            for names in self._names.values()
            for name in names
            for head in (name, name.partition(".")[0])
        }
        self._spellings: dict[tuple[str, ...], dict[str, str]] = {}
        self._lines: dict[str, int] = {}
        self._occurrences: Counter[str] = Counter()
        self.profile = Profile()
        self._in_file = Profile()  # Of the file that is being read.

    def line_of(self, case_id: str) -> int:
        """The line of a case that has been read."""
        return self._lines[case_id]

    def __iter__(self) -> Iterator[tuple[Case, str]]:
        problems: list[Problem] = []
        told = set()
        try:
            for line, row in self._rows():
                try:
                    if isinstance(row, ConfigError):
                        problems += row.problems
                    else:
                        yield self._read(line, row)
                except _BadRow as bad:
                    if bad.args not in told:  # A mistake that every row shares is told once.
                        told.add(bad.args)
                        problems += self._source.error(line, *bad.args).problems
                if len(problems) >= _MOST_PROBLEMS:
                    raise self._source.error(line, "reading stopped here", "Fix these first.")
            if not problems:
                self._check_whole()
        except ConfigError as error:
            problems += error.problems
        if problems:
            raise ConfigError(*problems)

    def _rows(self) -> Rows:
        """Each has its position among all the files."""
        for start, file in self._source.files():
            line, self._in_file, self._spellings = 0, Profile(), {}
            for line, row in rows_in(file):
                yield start + line, row
            if self._source.paths[1:] and not line:  # An export that failed must not pass unseen.
                raise file.error(1, "this file has no cases", "Fill it, or leave it out.")
            if self._source.paths[1:] and self._in_file.unused:  # One may be the field meant.
                require_mapped_fields(file, self._in_file)
            self.profile.extend(self._in_file.to_json(), 0)

    def read_part(self, rows: Rows) -> Iterator[tuple[Case, str]]:
        """The cases in some rows of a file. `profile` grows with each, and a bad one raises."""
        self._in_file = self.profile
        for line, row in rows:
            if isinstance(row, ConfigError):
                raise row
            try:
                yield self._read(line, row)
            except _BadRow as bad:
                raise self._source.error(line, *bad.args) from None

    def _read(self, line: int, row: Any) -> tuple[Case, str]:
        if not isinstance(row, dict):
            hint = 'Write {"input": …, "expected": …}, one for each case.'
            raise _BadRow(f"a case must be an object, not {kind_of(row)}", hint)
        if renamed := self._respelt(line, tuple(row)):
            row = {renamed.get(key, key): value for key, value in row.items()}
        try:
            case = self._case(row)
            encoded = compact(case.stored)
        except ValueError:
            raise _BadRow("NaN and Infinity are not JSON", "Write null or text.") from None
        except RecursionError:
            encoded = ""
        nested = encoded.count("[") + encoded.count("{") > MAX_DEPTH
        if not encoded or (nested and too_deep(row)):
            raise _BadRow(f"values nest over {MAX_DEPTH} deep", "Flatten them.")
        if case.id in self._lines:
            earlier = self._source.place(self._lines[case.id])
            message = f"the id {brief(case.id)} is already used on {earlier}"
            raise _BadRow(message, "Give each case its own id.")
        self._lines[case.id] = line
        self._in_file.add(case)
        return case, encoded

    def _respelt(self, line: int, keys: tuple[str, ...]) -> dict[str, str]:
        """The keys that differ from a role's name only in case or spacing, and that name."""
        if keys in self._spellings:
            return self._spellings[keys]
        heads = self._heads
        renamed = {
            key: heads[fold(key)]
            for key in keys
            if fold(key) in heads and heads[fold(key)] not in keys
        }
        absent = [h for h in heads.values() if h not in keys and h not in renamed.values()]
        for key in keys:
            if fold(key) not in heads:
                if (meant := closest(key, absent)) and _is_slip(fold(key), fold(meant)):
                    hint = f"Did you mean '{meant}'? If not, rename it or map the fields by name."
                    raise _BadRow(f"unknown field '{key}'", hint)
                self._in_file.add_unused([key])
                if "expected" not in self._source.mapping and _ANSWER_NAME.fullmatch(fold(key)):
                    self._in_file.add_answer_field(key, line, "expected" not in absent)
        if len(self._spellings) < 1000:
            self._spellings[keys] = renamed
        return renamed

    def _case(self, row: dict[str, Any]) -> Case:
        given, expected = self._pick(row, "input"), self._pick(row, "expected")
        metadata = self._pick(row, "metadata")
        if metadata is ABSENT or metadata is None:
            metadata = {}
        elif not isinstance(metadata, dict):
            if "metadata" not in self._source.mapping:
                hint = 'Write "metadata": {"KEY": …}, or name the column metadata.KEY.'
                raise _BadRow(f"metadata must be an object, not {kind_of(metadata)}", hint)
            value, metadata = metadata, {}
            place(metadata, self._names["metadata"][0].split("."), value)
        input_digest = digest(given)
        return Case(
            self._label(row, "id") or self._derived_id(input_digest),
            given,
            None if expected is ABSENT else expected,
            metadata,
            self._label(row, "group_id"),
            input_digest,
            "" if expected is ABSENT else digest(expected),
            digest(metadata) if metadata else "",
            *(_assertions(row) if self._source.has_assertions else ()),
        )

    def _pick(self, row: dict[str, Any], role: str) -> Any:
        if role not in self._source.mapping and (role in row or role != "input"):
            return row.get(role, ABSENT)
        if not isinstance(self._source.mapping.get(role), list):
            return self._field(row, role, self._names[role][0])
        gathered: dict[str, Any] = {}
        for name in sorted(self._names[role], key=lambda name: -name.count(".")):
            if (value := self._field(row, role, name)) is not ABSENT:
                place(gathered, name.split("."), deepcopy(value) if "." in name else value)
        return gathered or ABSENT

    def _field(self, row: dict[str, Any], role: str, name: str) -> Any:
        value = row.get(name, ABSENT)
        if value is ABSENT and "." in name:
            value = lookup(row, name.split("."))
        if value is not ABSENT:
            self._in_file.found.add(name)
        elif role == "input":
            hint = (
                f"It has: {', '.join([*row][:12]) or 'nothing'}. To read other fields, "
                "name them in oloproof.yaml: dataset: {path: …, input: FIELD, expected: FIELD}."
            )
            raise _BadRow(f"the case has no '{name}'", hint)
        return value

    def _label(self, row: dict[str, Any], role: str) -> str | None:
        if role not in self._source.mapping and type(label := row.get(role, "")) is str:
            return label.strip() or None
        parts = []
        for name in self._names[role]:
            value = self._field(row, role, name)
            if type(value) in (str, int):
                parts.append(str(value).strip())
            elif value is not ABSENT and value is not None:
                message = f"{role} must be text or a whole number, not {brief(value)}"
                raise _BadRow(message, "Put it in quotes.")
        return "/".join(parts) or None

    def _derived_id(self, input_digest: str) -> str:
        stem = f"case_{input_digest[:12]}"
        self._occurrences[stem] += 1
        return stem if self._occurrences[stem] == 1 else f"{stem}_{self._occurrences[stem]}"

    def _check_whole(self) -> None:
        if not self._lines:
            raise self._source.error(1, "the dataset has no cases", "Add at least one.")
        require_mapped_fields(self._source, self.profile)


def require_mapped_fields(source: Source, profile: Profile) -> None:
    """Refuse a field that the config maps, if no case has it."""
    for role in source.mapping:
        for name in source.names(role):
            if name not in profile.found:
                unused = ", ".join(profile.unused) or "none"
                hint = f"The config maps `{role}` to it. Unused: {unused}."
                raise source.error(1, f"no case has a value for '{name}'", hint)


def _assertions(row: dict[str, Any]) -> tuple[list[Any] | None, str]:
    """A row's `assert` list, and its digest. In a table the list is written as JSON."""
    for key, value in row.items():
        first = (
            value[0] if isinstance(value, list) and value and key not in (*ROLES, ASSERT) else None
        )
        holds_checks = isinstance(first, dict) and first.get("type") in _USUAL_CHECKS
        if holds_checks or fold(key) in ("assertion", "assertions", "asserts"):
            raise _BadRow(f"unknown field '{key}'", f"Did you mean '{ASSERT}'?")
    if ASSERT not in row:
        return None, ""
    items = parse_json(row[ASSERT]) if isinstance(row[ASSERT], str) else row[ASSERT]
    if not isinstance(items, list):
        hint = 'Write [{"type": "contains", "value": "…"}]. In YAML, start each item with a dash.'
        raise _BadRow(f"`{ASSERT}` must be a list, not {brief(row[ASSERT])}", hint)
    return items, digest(compact(items))


def _is_slip(key: str, meant: str) -> bool:
    """`expectd` is a slip; `idx`, `group` and `expected_output` may well be fields of their own."""
    return len(meant) > 3 and abs(len(key) - len(meant)) <= 2
