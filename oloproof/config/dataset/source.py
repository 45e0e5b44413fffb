"""Which file holds the cases, and which of its columns play which part."""

import codecs
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, TextIO

from oloproof.config.document import Section
from oloproof.config.text import open_text, shown
from oloproof.config.workspace import Workspace
from oloproof.errors import ConfigError, Problem

ROLES = ("id", "input", "expected", "metadata", "group_id")
SUFFIXES = (".jsonl", ".ndjson", ".json", ".yaml", ".yml", ".csv", ".tsv")
MAX_ROW_CHARACTERS = 16_000_000


class Source(NamedTuple):
    path: Path
    encoding: str
    mapping: dict[str, str | list[str]]  # Only the roles that the config names.
    encoding_hint: str = (
        "Save it as UTF-8, or name its encoding: dataset: {path: …, encoding: cp1252}."
    )

    def names(self, role: str) -> list[str]:
        names = self.mapping.get(role, role)
        return [names] if isinstance(names, str) else names

    def open(self, newline: str | None = None) -> AbstractContextManager[TextIO]:
        return open_text(self.path, self.encoding, newline, self.encoding_hint)

    def error(self, line: int, message: str, hint: str = "", source: str = "") -> ConfigError:
        return ConfigError(Problem(shown(self.path), line, message, hint, source[:400]))

    def too_long(self, line: int) -> ConfigError:
        message = f"the row is over {MAX_ROW_CHARACTERS // 1_000_000} MB"
        return self.error(line, message, "Keep bulky data in a file, and its path in the row.")


def load_source(parent: Section, key: str, workspace: Workspace) -> Source:
    block = parent.child(key)
    section, key = (parent, key) if isinstance(parent[key], str) else (block, "path")
    path = workspace.existing(section, key)
    if path.suffix.lower() not in SUFFIXES:
        hint = f"Save it as one of {', '.join(SUFFIXES)}."
        raise section.error(key, f"'{path.name}' is in no format that oloproof reads", hint)
    encoding = codecs.lookup(block["encoding"] or "utf-8").name
    mapping = {role: block[role] for role in ROLES if role in block}
    return Source(path, "utf-8-sig" if encoding == "utf-8" else encoding, mapping)


def fold(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())
