"""oloproof.labels.jsonl: append-only, and meant to be committed, so that CI knows what it holds."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oloproof.config.text import open_text, shown
from oloproof.core.labels import Draw, Drawn, Label, Labels
from oloproof.core.values import parse_json
from oloproof.errors import ConfigError, Problem, StoreWriteError

NAME = "oloproof.labels.jsonl"
_FORMAT = 1


def read_labels(root: Path) -> Labels:
    path, found = root / NAME, Labels([], [])
    if not os.path.lexists(path):
        return found
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    _add(found, parse_json(line))
            except (KeyError, TypeError, ValueError):
                hint = (
                    "After a merge, keep both sides' lines and remove the markers. If a newer "
                    "oloproof wrote it, upgrade; otherwise restore the file from git."
                )
                raise ConfigError(
                    Problem(shown(path), number, "this is not a label record", hint, line)
                ) from None
    return found


def append_labels(root: Path, records: Sequence[Draw | Label]) -> None:
    """Append entries to the labels file: all of them, or none."""
    lines = []
    for record in records:
        fields = {"format": _FORMAT, "type": type(record).__name__.lower(), **record._asdict()}
        if isinstance(record, Draw):
            fields["rows"] = [row._asdict() for row in record.rows]
            if not record.pairs:
                del fields["pairs"]
        lines.append(json.dumps(fields) + "\n")
    try:
        with (root / NAME).open("a+b", buffering=0) as file:
            size = file.tell()
            file.seek(max(0, size - 1))
            unended = file.read(1) not in (b"", b"\n")
            data = (("\n" if unended else "") + "".join(lines)).encode()
            if file.write(data) != len(data):
                file.truncate(size)
                raise OSError(0, "the disk is full")
    except OSError as error:
        raise StoreWriteError(
            f"cannot write {NAME}: {error.strerror}. Nothing was added; fix that and try again."
        ) from None


def _add(found: Labels, data: Any) -> None:
    if data["format"] != _FORMAT or data["type"] not in ("draw", "label"):
        raise ValueError
    if data["type"] == "label":
        label = Label(*(data[name] for name in Label._fields))
        _require(label[:2] + label[3:], [label.verdict])
        found.labels.append(label)
        return
    draw = Draw(*(data[name] for name in Draw._fields[:-1]))._replace(pairs=bool(data.get("pairs")))
    rows = tuple(Drawn(**row) for row in data["rows"])
    _require([*draw[:5], *(row.content for row in rows)], [row.judge or 0 for row in rows])
    if all(other.id != draw.id for other in found.draws):  # A merge may have doubled the line.
        span = (float(draw.range[0]), float(draw.range[-1])) if draw.range else None
        found.draws.append(draw._replace(rows=rows, range=span))


def _require(texts: Sequence[Any], numbers: Sequence[Any]) -> None:
    if not all(isinstance(t, str) for t in texts) or not all(
        isinstance(n, int | float) for n in numbers
    ):
        raise TypeError
