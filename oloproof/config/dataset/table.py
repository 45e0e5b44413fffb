"""Rows from CSV and TSV files, as spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from oloproof.config.dataset.source import MAX_ROW_CHARACTERS, Source, fold
from oloproof.config.dataset.structured import Rows
from oloproof.core.values import count
from oloproof.errors import ConfigError, suggest

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50


class _Header(NamedTuple):
    known: int
    line: int
    separator: str
    cells: list[str]


def table_rows(source: Source, also: Sequence[str] = ()) -> Rows:
    """The rows of a table. `also` names further columns that may be there."""
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    wanted = [name for role in source.roles for name in source.names(role)] + [*also]
    header = _find_header(source, wanted)
    if header is None:
        return
    columns = [_column(cell, wanted) for cell in header.cells]
    _check_columns(source, header, columns)
    inputs = source.names("input")
    # An empty cell is an absent value, but a system may be asked an empty question.
    keeps_empty = [any(_within(column, name) for name in inputs) for column in columns]
    paths = [_path(column, wanted) for column in columns]
    for line, cells in _records(source, header):
        filled = _trimmed(cells)
        if not filled or filled == header.cells:
            continue
        if len(filled) > len(columns) or len(cells) < len(columns):
            yield (
                line,
                _ragged(source, line, header, filled if len(filled) > len(columns) else cells),
            )
            continue
        row: dict[str, Any] = {}
        for path, cell, keep in zip(paths, cells, keeps_empty, strict=False):
            if keep or cell.strip():
                place(row, path, cell)
        yield line, row


def header_of(source: Source) -> tuple[str, list[str]]:
    """The separator and the columns of a table that has cases."""
    wanted = [name for role in source.roles for name in source.names(role)]
    header = _find_header(source, wanted)
    assert header is not None
    return header.separator, [_column(cell, wanted) for cell in header.cells]


def place(row: dict[str, Any], path: list[str], value: Any) -> None:
    for step in path[:-1]:
        row = row.setdefault(step, {})
    row[path[-1]] = value


def _find_header(source: Source, wanted: list[str]) -> _Header | None:
    """Among the first lines, under each separator, the one that names most of the columns."""
    with source.open() as file:
        lines = list(islice(iter(lambda: file.readline(100_000), ""), _TITLE_LINES))
    separators = ("\t" if source.suffix == ".tsv" else "") + _SEPARATORS
    candidates = []
    for number, line in enumerate(lines, 1):
        for separator in separators:
            cells = _trimmed(next(csv.reader([line], delimiter=separator), []))
            columns = [_column(cell, wanted) for cell in cells]
            known = sum(any(_within(column, name) for column in columns) for name in wanted)
            if line.strip(_SEPARATORS + ' "\r\n') and cells:
                candidates.append(_Header(known, number, separator, cells))
    if not any(header.known for header in candidates):
        first = [header for header in candidates if header.line == candidates[0].line]
        return max(first, key=lambda header: len(header.cells), default=None)
    best = max(candidates, key=lambda header: (header.known, -header.line))
    # "input.a;input.b" also reads as one comma-separated column, so the finest split wins.
    rivals = [h for h in candidates if (h.known, h.line) == (best.known, best.line)]
    return max(rivals, key=lambda header: len(header.cells))


def _column(cell: str, wanted: list[str]) -> str:
    """A header cell, spelt as the config spells it."""
    cell = cell.strip().strip('"\ufeff').strip()
    head, dot, rest = (part.strip() for part in cell.partition("."))
    for name in wanted:
        if fold(cell) == fold(name):
            return name
    for name in wanted:
        if dot and fold(head) == fold(name):
            # INPUT.QUESTION has been shouted as a whole, while input.userId means its capital.
            return f"{name}.{rest if head == name else rest.lower()}"
    return cell


def _within(column: str, name: str) -> bool:
    return column == name or column.startswith(name + ".")


def _path(column: str, wanted: list[str]) -> list[str]:
    if column not in wanted:
        for name in wanted:
            if _within(column, name):
                return [name, *column[len(name) + 1 :].split(".")]
    return [column]


def _check_columns(source: Source, header: _Header, columns: list[str]) -> None:
    line = header.separator.join(header.cells)
    for role in source.roles:
        for name in source.names(role):
            own = [column for column in columns if _within(column, name)]
            if not own and (role == "input" or role in source.mapping):
                hint = suggest(name, columns)
                if role not in source.mapping:
                    hint += " Name the column in oloproof.yaml: dataset: {path: …, input: COLUMN}."
                raise source.error(header.line, f"there is no column '{name}'", hint, line)
            for index, column in enumerate(own):
                for other in own[:index]:
                    if _within(column, other) or _within(other, column):
                        message = f"the columns '{other}' and '{column}' clash"
                        raise source.error(header.line, message, "Rename one of them.", line)


def _records(source: Source, header: _Header) -> Iterator[tuple[int, list[str]]]:
    # A file typed as "id, input, expected" has that space after every separator.
    spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    with source.open(newline="") as file:
        lines = islice(iter(lambda: file.readline(MAX_ROW_CHARACTERS + 9), ""), header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, strict=True, skipinitialspace=spaced)
        line = header.line + 1
        try:
            for cells in reader:
                if sum(map(len, cells)) + len(cells) > MAX_ROW_CHARACTERS:
                    raise source.too_long(line)
                yield line, cells
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise source.too_long(line) from None
            hint = 'Close the quoted cell, and double each quote inside it: "say ""hi"" twice".'
            raise source.error(line, f"the row's quotes do not match ({error})", hint) from None


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _ragged(source: Source, line: int, header: _Header, cells: list[str]) -> ConfigError:
    message = f"the row has {count(len(cells), 'cell')}, and the header has {len(header.cells)}"
    if len(cells) > len(header.cells):
        hint = f"Put a cell that holds {header.separator!r} in double quotes."
    else:
        hint = f"Give every column a cell, if only an empty one after a {header.separator!r}."
    return source.error(line, message, hint, header.separator.join(cells))
