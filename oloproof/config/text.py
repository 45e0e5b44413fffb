"""Reading users' text files."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, cast

from oloproof.errors import ConfigError, Problem

MAX_FILE_BYTES = 2_000_000


def shown(path: Path) -> str:
    """A path as the user would type it from where they are."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("../../../") else relative


@contextmanager
def open_text(
    path: Path, encoding: str = "utf-8-sig", newline: str | None = None, hint: str = ""
) -> Iterator[TextIO]:
    try:
        with _open(path, encoding=encoding, newline=newline) as file:
            yield file
    except UnicodeError:
        message = f"this is not {encoding.removesuffix('-sig').upper()} text"
        line = _undecodable_line(path, encoding)
        raise ConfigError(
            Problem(shown(path), line, message, hint or "Save the file as UTF-8.")
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        hint = "Compress it again with gzip, or take .gz off its name."
        raise ConfigError(
            Problem(shown(path), 1, "this is not a complete gzip file", hint)
        ) from None
    except OSError as error:
        problem = Problem(shown(path), 1, f"cannot be read: {error.strerror}", "Check the path.")
        raise ConfigError(problem) from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        message = f"the file is over {MAX_FILE_BYTES // 1_000_000} MB"
        raise ConfigError(Problem(shown(path), 1, message, "Keep bulky data in the dataset."))
    return text


def _open(path: Path, **options: Any) -> TextIO:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return cast(TextIO, opener(path, "rt", **options))


def _undecodable_line(path: Path, encoding: str) -> int:
    try:
        with _open(path, encoding=encoding, errors="replace") as file:
            return next((number for number, line in enumerate(file, 1) if "\ufffd" in line), 1)
    except (UnicodeError, OSError, EOFError, zlib.error):
        return 1
