"""The folder that a project's code runs in: the working tree, or a copy of the repository."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from oloproof.config.interpreters import is_virtualenv
from oloproof.core.file_state import is_inside


@dataclass(frozen=True, eq=False, kw_only=True)
class Checkout:
    """Translates between paths and the names that read logs use.

    A file's name is its path from `root`, which is the config's folder.
    """

    root: Path
    repository: Path  # The root itself, outside git.
    outputs: tuple[str, ...] = ()  # Those of every prepare step in the config.
    original: Path | None = None  # The working tree, when `repository` is a copy.
    commit: str | None = None  # Set if that copy is a git baseline's.
    withheld: tuple[str, ...] = ()  # On a cluster, the paths that only the coordinator has.

    def path_of(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.root, name))

    def name_of(self, path: str | Path) -> str:
        """The inverse of `path_of`."""
        return os.path.relpath(path, self.root)

    def relocated(self, path: Path) -> Path:
        """Where a path of the working tree is to be found, when a commit's copy is being built."""
        if self.original is None or not path.is_relative_to(self.original):
            return path
        return self.repository / path.relative_to(self.original)

    def relocated_text(self, text: str) -> str:
        """An argument or a variable's value, with its paths into the working tree relocated."""
        if self.original is None or str(self.original) not in text:
            return text

        def moved(match: re.Match[str]) -> str:
            path = Path(match[0])
            remade = is_inside(self.name_of(self.relocated(path)), self.outputs)
            if not remade and any(map(is_virtualenv, (path, *path.parents))):
                return match[0]  # A virtualenv only works where it is.
            return str(self.repository) + match[1]

        inside = rf"(?<![\w.-]){re.escape(str(self.original))}((?:/[^\s:;,'\"]*)?)(?![\w.-])"
        return re.sub(inside, moved, text)
