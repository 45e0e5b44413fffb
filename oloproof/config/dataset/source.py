"""Which files hold the cases, and which of their columns play which part."""

import codecs
import glob
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from oloproof.config.document import Section
from oloproof.config.text import open_text, shown
from oloproof.config.workspace import Workspace
from oloproof.errors import ConfigError, Problem, suggest

ROLES = ("id", "input", "expected", "metadata", "group_id")
ASSERT = "assert"
SUFFIXES = (".jsonl", ".ndjson", ".json", ".yaml", ".yml", ".csv", ".tsv")
MAX_ROW_CHARACTERS = 16_000_000
_LINES_FOR_EACH_FILE = 10**12


class Source(NamedTuple):
    """A dataset's files, and how to read them.

    A position is one number for a file and a line in it. In the first file it is the line.
    """

    paths: tuple[Path, ...]
    encoding: str
    mapping: dict[str, str | list[str]]  # Only the roles that the config names.
    encoding_hint: str = (
        "Save it as UTF-8, or name its encoding: dataset: {path: …, encoding: cp1252}."
    )
    list_path: str | None = None  # Where the cases are, in a file that holds an object.
    has_assertions: bool = False  # Otherwise `assert` is a field like any other that is unused.

    @property
    def roles(self) -> tuple[str, ...]:
        return (*ROLES, ASSERT) if self.has_assertions else ROLES

    @property
    def reading(self) -> list[Any]:
        """The settings that decide which cases a file's bytes give."""
        return [self.encoding, self.mapping, self.list_path, self.roles]

    @property
    def name(self) -> str:
        rest = len(self.paths) - 1
        return self.paths[0].name + (f" and {rest} more" if rest else "")

    @property
    def suffix(self) -> str:
        return suffix_of(self.paths[0])

    def files(self) -> Iterator[tuple[int, "Source"]]:
        """A source for each file alone, with what to add to its lines to make positions."""
        for number, path in enumerate(self.paths):
            yield number * _LINES_FOR_EACH_FILE, self._replace(paths=(path,))

    def names(self, role: str) -> list[str]:
        names = self.mapping.get(role, role)
        return [names] if isinstance(names, str) else names

    def open(self, newline: str | None = None) -> AbstractContextManager[TextIO]:
        return open_text(self.paths[0], self.encoding, newline, self.encoding_hint)

    def place(self, position: int) -> str:
        number, line = divmod(position, _LINES_FOR_EACH_FILE)
        return f"line {line}" + (f" of {shown(self.paths[number])}" if self.paths[1:] else "")

    def error(self, position: int, message: str, hint: str = "", source: str = "") -> ConfigError:
        number, line = divmod(position, _LINES_FOR_EACH_FILE)
        return ConfigError(Problem(shown(self.paths[number]), line, message, hint, source[:400]))

    def too_long(self, line: int) -> ConfigError:
        message = f"the row is over {MAX_ROW_CHARACTERS // 1_000_000} MB"
        return self.error(line, message, "Keep bulky data in a file, and its path in the row.")


def load_source(parent: Section, key: str, workspace: Workspace) -> Source:
    block = parent.child(key)
    section, at = (block, "path") if isinstance(parent[key], dict) else (parent, key)
    paths: dict[Path, None] = {}
    for pattern in patterns_of(parent[key]):
        if not (found := files_matching(workspace.root, pattern)):
            folder = (workspace.root / pattern).parent
            nearby = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
            hint = f"Paths start from the config's folder. {suggest(Path(pattern).name, nearby)}"
            raise section.error(at, f"there is no file '{pattern}'", hint.strip())
        paths |= dict.fromkeys(found)
    for path in (path for path in paths if suffix_of(path) not in SUFFIXES):
        hint = f"Save it as one of {', '.join(SUFFIXES)}. Each may be gzipped."
        raise section.error(at, f"'{path.name}' is in no format that oloproof reads", hint)
    encoding = codecs.lookup(block["encoding"] or "utf-8").name
    mapping = {role: block[role] for role in ROLES if role in block}
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    types = [each.written.get("type") for each in parent.document.top.children("evaluators")]
    return Source(
        tuple(paths),
        encoding,
        mapping,
        list_path=block["list"],
        has_assertions="assertions" in types,
    )


def patterns_of(written: Any) -> list[str]:
    """The paths and globs in a `dataset`, however that is written."""
    paths = written["path"] if isinstance(written, dict) else written
    return [paths] if isinstance(paths, str) else [*paths]


def files_matching(folder: Path, pattern: str) -> list[Path]:
    """The files that a path or a glob names, sorted.

    A file's exact name is never treated as a glob.
    """
    if os.path.isfile(folder / pattern):
        return [folder / pattern]
    names = () if "\0" in pattern else sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    return [folder / name for name in names if os.path.isfile(folder / name)]


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def fold(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())
