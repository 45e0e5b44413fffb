"""Adds one input to the end of a dataset's file, for `try --save`."""

import csv
import io
import json
import re
from pathlib import Path
from typing import Any

from oloproof.config.dataset.cases import CaseReader
from oloproof.config.dataset.source import Source, suffix_of
from oloproof.config.dataset.table import header_of, place
from oloproof.core.records import Case
from oloproof.core.values import ABSENT, as_text, lookup
from oloproof.errors import ConfigError, UsageError

_LINES = (".jsonl", ".ndjson")


def append_case(dataset: Source, path: Path, case: Case) -> str | None:
    """Gives the new case's id, or None if the file already has this input.

    One of the `dataset`'s own files gets its column names and its encoding. The file is read back
    afterwards, and restored unless it holds its old cases and this one.
    """
    is_own = any(path.resolve() == each.resolve() for each in dataset.paths)
    source = dataset._replace(paths=(path,)) if is_own else Source((path,), "utf-8-sig", {})
    before = path.read_bytes() if path.exists() else b""
    cases = _cases(source) if before.strip() else []
    if any(each.input_digest == case.input_digest for each in cases):
        return None
    by_hand = "Nothing was changed. Save to a .jsonl file, or add the case by hand."
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_extended(source, before if cases else b"", _row(source, case)))
        *old, new = _cases(source)
        if old != cases or new.input != case.input:
            raise ValueError("it would not read back as the same input")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Name another file.") from None
    except (ValueError, ConfigError) as error:
        if before:
            path.write_bytes(before)
        else:
            path.unlink(missing_ok=True)
        why = error.problems[0].message if isinstance(error, ConfigError) else error
        raise UsageError(f"cannot add this input to {path}: {why}. {by_hand}") from None
    return new.id


def _cases(source: Source) -> list[Case]:
    return [case for case, _ in CaseReader(source)]


def _row(source: Source, case: Case) -> dict[str, Any]:
    row: dict[str, Any] = {}
    place(row, source.names("id")[0].split("."), case.id)
    gathers = isinstance(source.mapping.get("input"), list)
    for name in source.names("input"):
        value = lookup(case.input, name.split(".")) if gathers else case.input
        if value is not ABSENT:
            place(row, name.split("."), value)
    return row


def _extended(source: Source, before: bytes, row: dict[str, Any]) -> bytes:
    """The old bytes stay as they are, so comments and layout survive."""
    suffix, encoded = suffix_of(source.paths[0]), json.dumps(row, ensure_ascii=False)
    if source.paths[0].suffix.lower() == ".gz":
        raise ValueError("it is compressed")
    encoding = "utf-8" if source.encoding == "utf-8-sig" else source.encoding
    text = before.decode(encoding)
    newline = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += newline
    if suffix in _LINES:
        text += encoded + newline
    elif suffix in (".yaml", ".yml"):
        item = re.search(r"(?m)^ *(?=- )", text)
        text += f"{item[0] if item else ''}- {encoded}{newline}"
    elif suffix == ".json":
        head, bracket, tail = text.rpartition("]")
        head = f"{head.rstrip()}," if bracket else "["
        text = f"{head}{newline}  {encoded}{newline}]{tail or newline}"
    elif suffix in (".csv", ".tsv") and text:
        separator, columns = header_of(source)
        cells = (row.get(column, lookup(row, column.split("."))) for column in columns)
        csv.writer(line := io.StringIO(), delimiter=separator, lineterminator=newline).writerow(
            "" if cell is ABSENT else as_text(cell) for cell in cells
        )
        text += line.getvalue()
    else:
        raise ValueError("a new file must be JSONL, JSON or YAML")
    return text.encode(encoding)
