"""A pack's file: gzipped lines of JSON, each with a table's name and some of its rows.

It is named by its SHA-256, so one that was cut short or altered is never read. Its first line has
the format, and the time at which its rows were first shared.
"""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from hashlib import file_digest
from itertools import islice
from pathlib import Path
from typing import Any

from oloproof.core.canonical import compact

FORMAT = 1
MOST_BYTES = 500_000_000
NAME = re.compile(r"[0-9a-f]{64}\.pack")

_MOST_EXPANDED = 8 * MOST_BYTES
_LONGEST_LINE = 300_000_000
_LINE_CHARACTERS = 2_000_000
_LINE_ROWS = 5000

Rows = list[list[Any]]


class BadPack(Exception):
    """Why a pack cannot be used."""


def name_of(path: Path) -> str:
    with path.open("rb") as file:
        return f"{file_digest(file, 'sha256').hexdigest()}.pack"


def write_pack(path: Path, shared_at: float, tables: Iterable[tuple[str, Iterable[Any]]]) -> None:
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 4, raw, mtime=0) as file:
        file.write(f"{compact(['format', FORMAT, shared_at])}\n".encode())
        for table, rows in tables:
            for batch in _batches(map(compact, rows)):
                file.write(f'["{table}",[{",".join(batch)}]]\n'.encode())


def first_shared(path: Path) -> float:
    """When the pack's rows were first pushed. A pull checks each pack with this before reading."""
    if name_of(path) != path.name:
        raise BadPack("it was cut short or altered")
    match next(_lines(path), None):
        case ["format", number, float(shared_at)] if number == FORMAT:
            return shared_at
    raise BadPack("a newer oloproof wrote it")


def read_pack(path: Path) -> Iterator[tuple[str, Rows]]:
    return islice(_lines(path), 1, None)


def _lines(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) as file:
            for line in iter(lambda: file.readline(_LONGEST_LINE), b""):
                if file.tell() > _MOST_EXPANDED:
                    raise BadPack(f"it expands to over {_MOST_EXPANDED // 10**9} GB")
                yield json.loads(line)
    except (OSError, EOFError, ValueError, RecursionError, zlib.error):
        raise BadPack("it is not a pack") from None


def _batches(rows: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for row in rows:
        batch.append(row)
        if (size := size + len(row)) > _LINE_CHARACTERS or len(batch) == _LINE_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
