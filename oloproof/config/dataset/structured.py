"""Rows from JSONL, JSON and YAML files, each with its line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, TextIO

from oloproof.config.dataset.inner_list import path_to_cases
from oloproof.config.dataset.source import MAX_ROW_CHARACTERS, Source
from oloproof.config.text import shown
from oloproof.core.values import MAX_DEPTH
from oloproof.errors import ConfigError

Rows = Iterator[tuple[int, Any]]
"""A row that cannot be read comes as its ConfigError, so that the rows after it are checked too."""

_SPACE = re.compile(r"\s*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key '{key}' is given twice")
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def jsonl_rows(source: Source) -> Rows:
    with source.open() as file:
        yield from rows_of_lines(source, lines_of(file))


def lines_of(file: TextIO) -> Iterator[str]:
    """A line that is past the limit comes cut, so that it is never held whole."""
    return iter(partial(file.readline, MAX_ROW_CHARACTERS + 1), "")


def rows_of_lines(source: Source, lines: Iterable[str]) -> Rows:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise source.too_long(number)
        # Files that were joined end to end have a BOM on later lines too.
        if not (text := line.strip().removeprefix("\ufeff")):
            continue
        if text in ("[", "{"):
            hint = "Put each case on one line, or make the file a list and name it .json."
            raise source.error(number, "a value is spread over several lines", hint, text)
        try:
            yield number, _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            yield number, _not_json(source, number, error, text)


def json_rows(source: Source) -> Rows:
    with source.open() as file:
        text = file.read()
    position = _skip(text, 0)
    if position == len(text):
        return
    is_inside = not text.startswith("[", position)
    if is_inside:
        position = _start_of_list(source, text, position)
    position, line, counted = _skip(text, position + 1), 1, 0
    try:
        while not text.startswith("]", position):
            line, counted = line + text.count("\n", counted, position), position
            row, end = _DECODER.raw_decode(text, position)
            if end - position > MAX_ROW_CHARACTERS:
                raise source.too_long(line)
            yield line, row
            position = _skip(text, end)
            if text.startswith(",", position):
                position = _skip(text, position + 1)
            elif not text.startswith("]", position):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
        if (position := _skip(text, position + 1)) < len(text) and not is_inside:
            raise json.JSONDecodeError("Extra data", text, position)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", line)
        raise _not_json(source, line, error, text.split("\n")[line - 1]) from None


def yaml_rows(source: Source) -> Rows:
    from oloproof.config.yaml_reader import YamlReader

    with source.open() as file:
        text = file.read()
    _refuse_long_items(source, text)
    reader = YamlReader(shown(source.paths[0]), text)
    if reader.problems:
        raise ConfigError(*reader.problems)
    rows: Any = reader.data or []
    at = () if isinstance(rows, list) else path_to_cases(source, rows)
    for key in at:
        rows = rows[key]
    labels = source.names("id") + source.names("group_id")
    for index, row in enumerate(rows):
        for name in labels:
            if (*at, index, name) in reader.typed:
                row[name] = reader.typed[*at, index, name]
        if row is not None:
            yield reader.lines[*at, index], row


def _start_of_list(source: Source, text: str, position: int) -> int:
    """Where the cases start inside an object. They are then read again, for each one's line."""
    try:
        data, end = _DECODER.raw_decode(text, position)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise _not_json(source, line, error, text.split("\n")[line - 1]) from None
    if _skip(text, end) < len(text):
        hint = "Write [{…}, {…}]; or, with one case on each line, name the file .jsonl."
        first = text[:200].split("\n")[0]
        raise source.error(1, "a .json dataset must be a list of cases", hint, first)
    for wanted in path_to_cases(source, data):
        while True:
            key, end = _DECODER.raw_decode(text, _skip(text, position + 1))
            position = _skip(text, _skip(text, end) + 1)
            if key == wanted:
                break
            position = _skip(text, _DECODER.raw_decode(text, position)[1])
    return position


def _refuse_long_items(source: Source, text: str) -> None:
    """Refuse an overlong YAML item before parsing, which would take many seconds."""
    if first := re.search(r"(?m)^ *-(?=\s)", text):
        starts = [match.start() for match in re.finditer(rf"(?m)^{first[0]}(?=\s)", text)]
        for start, end in pairwise([*starts, len(text)]):
            if end - start > MAX_ROW_CHARACTERS:
                raise source.too_long(text.count("\n", 0, start) + 1)


def _skip(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _not_json(source: Source, line: int, error: Exception, text: str) -> ConfigError:
    if isinstance(error, RecursionError):
        return source.error(line, f"values nest over {MAX_DEPTH} deep", "Flatten them.")
    if not isinstance(error, json.JSONDecodeError):
        return source.error(line, str(error).split(";")[0], "Fix the row.", text)
    hint = "JSON takes straight double quotes, and no comments or trailing commas."
    return source.error(line, f"not JSON at column {error.colno}: {error.msg}", hint, text)
