"""A promptfoo config's values, each with its file and line, and the list of what is left out."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oloproof.config.dataset.source import files_matching
from oloproof.config.text import read_text, shown
from oloproof.config.workspace import repository_of
from oloproof.config.yaml_reader import YamlReader
from oloproof.core.values import Location
from oloproof.errors import ConfigError, Problem

FILE = "file://"
DATA_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_REFERENCES = 20


class Unsupported(Exception):
    """Why something cannot be imported. `node` is set if the cause is in another place."""

    def __init__(self, reason: str, node: Node | None = None) -> None:
        super().__init__(reason)
        self.node = node


@dataclass(frozen=True)
class Node:
    """One value in a promptfoo config, with its file and line."""

    value: Any
    file: Path
    home: Path  # The config's folder, from which `file://` paths start.
    lines: dict[Location, int]
    root: Any = None  # The file's whole document, which a `$ref` points into.
    at: Location = ()

    @property
    def line(self) -> int:
        at = self.at
        while at and at not in self.lines:
            at = at[:-1]
        return self.lines.get(at, 1)

    def __getitem__(self, key: str) -> Node:
        """Its value is None if there is no such key."""
        value = self.value.get(key) if isinstance(self.value, dict) else None
        return replace(self, value=value, at=(*self.at, key))._followed()

    def __bool__(self) -> bool:
        return self.value is not None

    def keys(self) -> list[str]:
        return [*self.value] if isinstance(self.value, dict) else []

    def each(self) -> list[Node]:
        """The items of a list. One value stands for a list of it."""
        if not isinstance(self.value, list):
            return [self] if self else []
        items = enumerate(self.value)
        return [replace(self, value=item, at=(*self.at, n))._followed() for n, item in items]

    def holding(self, value: Any) -> Node:
        return replace(self, value=value)

    @property
    def names_file(self) -> bool:
        return isinstance(self.value, str) and self.value.startswith(FILE)

    def paths(self) -> list[Path]:
        """The files that a `file://` path or glob names."""
        name = str(self.value).removeprefix(FILE)
        found = files_matching(self.home, name) or files_matching(self.file.parent, name)
        if not found:
            raise Unsupported(f"there is no file {name}", self)
        return found

    def loaded(self) -> Node:
        """The data or the text in the file that it names. Any other value is given as it is."""
        if not self.names_file:
            return self
        if is_script(self.value):
            raise Unsupported("it comes from a script, and none is run", self)
        path = self.paths()[0]
        if path.suffix.lower() in DATA_SUFFIXES:
            return read_data(path, self.home)
        return Node(read_text(path), path, self.home, {})

    def _followed(self) -> Node:
        """promptfoo resolves `$ref` all over a config. One inside a JSON Schema is left alone."""
        node = self
        for _ in range(_MOST_REFERENCES):
            pointer = node.value.get("$ref") if isinstance(node.value, dict) else None
            if not isinstance(pointer, str):
                break
            name, _, inside = pointer.partition("#")
            base = node.holding(FILE + name.removeprefix(FILE)).loaded() if name else node
            value, at = base.root, tuple(filter(None, inside.split("/")))
            for step in at:
                value = value.get(step) if isinstance(value, dict) else None
            if value is None:
                break
            node = replace(base, value=value, at=at)
        return node


def read_data(path: Path, home: Path) -> Node:
    text = read_text(path)
    if path.suffix.lower() == ".json":
        text = text.replace("\t", " ")  # YAML gives the lines, and takes JSON except for tabs.
    reader = YamlReader(shown(path), text)
    if reader.problems:
        raise ConfigError(*reader.problems)
    return Node(reader.data, path, home, reader.lines, reader.data)


def is_script(name: str) -> bool:
    suffix = Path(name.removeprefix(FILE).partition(":")[0]).suffix.lower()
    return suffix in (".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".go", ".sh")


def files_beyond(home: Path, folder: Path) -> list[str]:
    """`inputs` for a script whose reads cannot be seen, if it is outside the new repository."""
    if home.resolve().is_relative_to(repository_of(folder.resolve())):
        return []
    return [f"{Path(os.path.relpath(home, folder)).as_posix()}/**"]


def js_text(value: Any) -> str:
    """A scalar as JavaScript writes it, so that 1.0 is "1"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Omissions:
    """All that the new project lacks, or does otherwise. No message quotes a setting's value."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def __iter__(self) -> Iterator[Problem]:
        """One that recurs in a file is given once, with its other lines."""
        lines: dict[tuple[str, str], list[int]] = {}
        for file, line, message, *_ in sorted(self._found):
            lines.setdefault((file, message), []).append(line)
        for (file, message), (first, *rest) in lines.items():
            also = f" (also on line {', '.join(map(str, rest))})" if rest else ""
            yield Problem(file, first, message + also)

    def add(self, node: Node, message: str) -> None:
        self._found[Problem(shown(node.file), node.line, message)] = None

    def other_keys(self, node: Node, taken: Collection[str]) -> None:
        for key in node.keys():  # noqa: SIM118
            if key not in taken:
                self.add(node[key], f"`{key}` is not imported")

    @contextmanager
    def trying(self, node: Node, what: str) -> Iterator[None]:
        """If the block cannot import `what`, it is listed and the import goes on."""
        try:
            yield
        except Unsupported as error:
            self.add(node if error.node is None else error.node, f"{what}: {error}")
        except ConfigError as error:
            for problem in error.problems[:1]:
                self._found[Problem(*problem[:2], f"{what}: {problem.message}")] = None
