"""Paths that a step found absent and then made itself, such as an output folder or a lazy index.

Its results would be stale on the very next run. Instead they stay fresh for as long as the path
holds just what the builds that used them left there.
"""

import os
from collections.abc import Iterable

from oloproof.config.workspace import Workspace
from oloproof.core.canonical import digest
from oloproof.core.file_state import ABSENT
from oloproof.plan.digests import file_digest
from oloproof.plan.walking import walk
from oloproof.store.logs import Logs


class Creations:
    """Remembers the paths that a step's own code made."""

    def __init__(self, workspace: Workspace, logs: Logs) -> None:
        self._workspace = workspace
        self._logs = logs
        self._found: dict[tuple[str, str], str] = {}  # The content accepted, by log and name.

    def is_as_left(self, trace: str, name: str) -> bool:
        """Whether a path that this log has as absent holds only what its builds put there."""
        if (trace, name) not in self._found:
            states = self._logs.successors(_subject(trace, name), ABSENT)
            if len(states) == 1 or (content := self._content(name)) not in states:
                return False
            self._found[trace, name] = content
        return True

    @property
    def accepted(self) -> set[str]:
        """The paths that were found to be as earlier builds left them."""
        return {name for _, name in self._found}

    def record(self, traces: Iterable[str], made: Iterable[tuple[str, str]]) -> None:
        """After a build that used these logs, and in which each of `made` was made."""
        used = set(traces)
        before = {key: content for key, content in self._found.items() if key[0] in used}
        before |= dict.fromkeys(made, ABSENT)
        after = {name: self._content(name) for name in {name for _, name in before}}
        rewrites = [
            (_subject(trace, name), content, after[name])
            for (trace, name), content in before.items()
            if content != after[name]
        ]
        if rewrites:
            self._logs.add_rewrites(rewrites)

    def _content(self, name: str) -> str:
        workspace, path = self._workspace, self._workspace.path_of(name)
        if not os.path.isdir(path):
            return file_digest(path, workspace.cache)
        names = (each for each, _ in walk(workspace, path))
        return digest({n: file_digest(workspace.path_of(n), workspace.cache) for n in names})


def _subject(trace: str, name: str) -> str:
    """No file can have this name."""
    return f"\0{trace}/{name}"
