"""Which of a project's files travel to the workers."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from oloproof.cluster.orders import Tree
from oloproof.config.workspace import Workspace
from oloproof.core.git import ignored_paths
from oloproof.core.runs import SYSTEM
from oloproof.errors import UsageError
from oloproof.plan.plan import Plan
from oloproof.plan.snapshot import Snapshot
from oloproof.worker.child import fingerprints


def tree_of(workspace: Workspace, plans: Sequence[Plan]) -> Tree:
    """The repository, with the declared inputs of each of these plans that has its system there."""
    is_dotenv, repository = Snapshot(workspace).is_dotenv, workspace.repository
    found = [path for path in _walk(workspace) if not is_dotenv(path)]
    files = {path for path in found if not os.path.islink(path)}
    for plan in plans:
        if (own := plan.suite.system.workspace).repository == repository:
            files.update(own.path_of(name) for name in plan.declared.files if travels(plan, name))
    folders = {
        str(parent)
        for folder in {*map(os.path.dirname, files)}
        for parent in Path(folder, "_").parents
    }
    base = os.path.commonpath([repository, *files])
    return Tree(
        base,
        {
            os.path.relpath(path, base): (fingerprints.of_file(path), os.access(path, os.X_OK))
            for path in sorted(files)
            if os.path.isfile(path) and os.access(path, os.R_OK)
        },
        {
            os.path.relpath(path, base): os.readlink(path)
            for path in found
            if path not in files and path not in folders
        },
    )


def travels(plan: Plan, name: str) -> bool:
    """Code reads a file that was named by an absolute path at that path, and not from a copy."""
    return name not in plan.declared.absolute and not plan.traces[SYSTEM].snapshot.is_dotenv(name)


def _walk(workspace: Workspace) -> Iterator[str]:
    """Files and links. A link is never followed."""
    in_git = (workspace.repository / ".git").exists()
    ignored: set[str] = set()
    for folder, inner, files in os.walk(workspace.repository):
        if in_git and ".git" in (*inner, *files) and workspace.original is None:
            if (names := ignored_paths(Path(folder))) is None:
                raise UsageError(
                    f"git cannot say what {folder} ignores, so nothing was sent to the cluster. "
                    "Check that `git status` works there."
                )
            ignored.update(os.path.join(folder, name) for name in names)
        kept = {
            name: path
            for name in (*inner, *files)
            if (path := os.path.join(folder, name)) not in ignored
            and name not in fingerprints.UNLISTED
            and (in_git or not name.startswith("."))
        }
        inner[:] = [
            name
            for name in inner
            if name in kept and not os.path.exists(os.path.join(kept[name], "pyvenv.cfg"))
        ]
        yield from (kept[name] for name in files if name in kept)
        yield from (kept[name] for name in inner if os.path.islink(kept[name]))
