"""The files and variables that `inputs` and `env` name, as key parts."""

import glob
import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from oloproof.config.workspace import Workspace
from oloproof.core.file_state import UNLISTED, is_ignored, is_inside, signature
from oloproof.core.identity import hidden
from oloproof.core.prepared import NAMESPACE_PREFIX
from oloproof.core.records import Parts
from oloproof.graph.steps import DeclaredInputs
from oloproof.plan.snapshot import Snapshot

FILE = "file:"


class Declared:
    """The files and variables that one step declares, as they are now."""

    def __init__(self, workspace: Workspace, inputs: DeclaredInputs) -> None:
        self.workspace = workspace
        self.variables = inputs.variables
        self.inputs = inputs
        written = [workspace.relocated_text(pattern) for pattern in inputs.patterns]
        patterns = [each for each in written if not workspace.maker_of(os.path.normpath(each))]
        self._patterns = [*patterns, *inputs.named]
        self.files = self._list()
        self.unmatched = [pattern for pattern in patterns if not any(self._match(pattern))]
        # A misspelt pattern must not leave an opaque step with no inputs at all.
        self.narrows = patterns != written or any(
            not is_ignored(name, workspace.ignored_paths)
            for pattern in patterns
            for name in self._match(pattern)
        )
        self._signatures = {name: signature(self.workspace.path_of(name)) for name in self.files}
        folders = {os.path.dirname(self.workspace.path_of(name)) for name in self.files}
        self._folders = {folder: signature(folder) for folder in folders}
        snapshot = Snapshot(workspace)
        self.parts = {self.part_name(name): file_part(snapshot, name) for name in self.files}
        self.parts |= variable_parts(workspace, inputs.variables)

    def part_name(self, name: str) -> str:
        """A file outside the repository has one name, from the working tree and from a copy."""
        workspace = self.workspace
        if workspace.original is not None and name in self.absolute:
            root = workspace.original / workspace.root.relative_to(workspace.repository)
            name = os.path.relpath(workspace.path_of(name), root)
        return FILE + name

    @cached_property
    def absolute(self) -> set[str]:
        """The files outside the repository that were named by an absolute path."""
        workspace, patterns = self.workspace, filter(os.path.isabs, self._patterns)
        names = {name for pattern in patterns for name in self._match(pattern)}
        return {
            n for n in names if not is_inside(workspace.path_of(n), [str(workspace.repository)])
        }

    def touched(self, *, thorough: bool = False) -> list[str]:
        """The files that were written, added or removed since their digests were taken.

        Nothing says when a program read one, so even an edit that was undone counts.
        """
        names = [
            n
            for n, before in self._signatures.items()
            if signature(self.workspace.path_of(n)) != before
        ]
        folders = {folder: signature(folder) for folder in self._folders}
        if thorough or folders != self._folders:
            self._folders = folders
            names += [name for name in self._list() if name not in self._signatures]
        return names

    def _list(self) -> list[str]:
        names = {name for pattern in self._patterns for name in self._match(pattern)}
        return sorted(n for n in names if not is_ignored(n, self.workspace.ignored_paths))

    def _match(self, pattern: str) -> Iterator[str]:
        root = self.workspace.root
        literal = os.path.lexists(self.workspace.path_of(pattern))
        for match in [pattern] if literal else glob.iglob(pattern, root_dir=root, recursive=True):
            if UNLISTED.intersection(match.split("/")):
                continue
            if os.path.isfile(path := self.workspace.path_of(match)):
                yield os.path.relpath(path, root)
            for folder, inner, files in os.walk(path):
                inner[:] = set(inner) - UNLISTED
                names = set(files) - UNLISTED
                yield from (os.path.relpath(os.path.join(folder, name), root) for name in names)


def variable_parts(workspace: Workspace, patterns: Sequence[str]) -> Parts:
    """A secret counts only if it is named in full, as SORT_KEY might need to be."""
    return {
        f"${name}": hidden(value if name in patterns else workspace.secrets.public_part(value))
        for name, value in workspace.environ.items()
        if name in patterns
        or (any(fnmatchcase(name, p) for p in patterns) and not workspace.secrets.covers(name))
        if not (workspace.ignores_variable(name) or name.startswith(NAMESPACE_PREFIX))
    }


def file_part(snapshot: Snapshot, name: str) -> str:
    kind = "dotenv" if snapshot.is_dotenv(name) else "module" if name.endswith(".py") else "file"
    return "#" + snapshot.digest(kind, name)
