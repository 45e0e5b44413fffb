"""Notices when the code under test comes from another checkout of the same repository.

A git worktree often shares the main checkout's virtualenv, and an editable install there points
at the main checkout. The suite would then test code that is not in front of the user.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from oloproof.config.workspace import Workspace, repository_of
from oloproof.core.git import git
from oloproof.core.records import Read
from oloproof.plan import installed


def other_checkout(workspace: Workspace, reads: Iterable[Read]) -> Path | None:
    """The other checkout that these reads show code to have come from, if there is one."""
    ours = workspace.original or workspace.repository
    if not (ours / ".git").exists():
        return None
    for theirs in dict.fromkeys(map(repository_of, _sources(workspace, reads))):
        if (
            theirs != ours
            and (theirs / ".git").exists()
            and _first_commits(theirs) & _first_commits(ours)
        ):
            return theirs
    return None


def _sources(workspace: Workspace, reads: Iterable[Read]) -> Iterator[Path]:
    for kind, name, _ in reads:
        if kind == "module" and os.path.isabs(name):
            yield Path(name).parent
        elif kind == "program" and "PYTHONPATH" not in workspace.environ:
            installs = installed.installs_from(Path("/"), installed.python_sites(workspace, name))
            yield from (source for _, source, editable in installs if editable)


def _first_commits(repository: Path) -> set[str]:
    return set((git(repository, "rev-list", "--max-parents=0", "HEAD") or "").split())
