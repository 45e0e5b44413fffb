"""Which of a project's files travel to the workers."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from oloproof.cluster.orders import Tree
from oloproof.config.interpreters import is_virtualenv
from oloproof.config.workspace import Workspace
from oloproof.core import file_state
from oloproof.core.git import ignored_paths
from oloproof.errors import UsageError
from oloproof.plan.declared import Declared
from oloproof.plan.plan import Plan
from oloproof.plan.snapshot import Snapshot
from oloproof.plan.targets import PlannedStep


def tree_of(workspace: Workspace, plans: Sequence[Plan]) -> Tree:
    """The repository, with the declared inputs and the outputs of the steps that run there."""
    repository = workspace.repository
    steps = [step for plan in plans for step in plan.every_step.values()]
    steps = [step for step in steps if step.action.workspace.repository == repository]
    remade = [step for plan in plans for step in made_on_workers(plan)]
    outputs = {
        workspace.path_of(name): step not in remade
        for step in steps
        for name in step.spec.outputs.paths
    }
    found: dict[str, set[str]] = {kind: set() for kind in ("file", "link", "folder", "withheld")}
    for kind, path in _walk(workspace, outputs):
        found[kind].add(path)
    files, links = found["file"], found["link"]
    for declared in (step.logs.declared for step in steps):
        path_of = declared.workspace.path_of
        paths = (path_of(name) for name in declared.files if travels(declared, name))
        files.update(_behind_links(path, links, repository) for path in paths)
    replaced = (
        links & {str(each) for path in files for each in (path, *Path(path).parents)}
        if links
        else set()
    )
    base = os.path.commonpath([repository, *files])
    sent = (path for path in sorted(files) if os.path.isfile(path) and os.access(path, os.R_OK))
    return Tree(
        base,
        {os.path.relpath(p, base): (file_state.of_file(p), os.access(p, os.X_OK)) for p in sent},
        {os.path.relpath(path, base): os.readlink(path) for path in links - replaced},
        [os.path.relpath(path, base) for path in found["folder"]],
        [os.path.relpath(path, base) for path in (found["withheld"] | replaced) - files],
    )


def made_on_workers(plan: Plan) -> list[PlannedStep]:
    """A virtualenv works only where it was made, so each worker runs that prepare step itself."""
    preparation = plan.preparation
    return [
        target.step
        for name, target in preparation.targets.items()
        if (prepared := preparation.prepared(name)) and prepared.virtualenv
    ]


def travels(declared: Declared, name: str) -> bool:
    """Code reads a file that was named by an absolute path at that path, and not from a copy."""
    workspace = declared.workspace
    private = os.path.basename(name) == ".env" or workspace.is_env_file(name)
    return name not in declared.absolute and not private


def _behind_links(path: str, links: set[str], repository: Path) -> str:
    real = os.path.realpath(path)
    linked = not links.isdisjoint(map(str, (path, *Path(path).parents)))
    return real if linked and Path(real).is_relative_to(repository) else path


def _walk(workspace: Workspace, outputs: dict[str, bool]) -> Iterator[tuple[str, str]]:
    """Each path with its kind. Neither a link nor a withheld folder is entered.

    `outputs` says of each whether it travels, which it does whole, even if git ignores it.
    """
    in_git, is_dotenv = (workspace.repository / ".git").exists(), Snapshot(workspace).is_dotenv
    ignored: set[str] = set()
    for folder, inner, files in os.walk(workspace.repository):
        if in_git and ".git" in (*inner, *files):
            yield "folder", os.path.join(folder, ".git")  # Empty. Code finds its root by it.
            ignored.update(_ignored(folder) if workspace.original is None else ())
        entries, inner[:] = [*inner, *files], []
        for name in set(entries) - file_state.UNLISTED:
            path = os.path.join(folder, name)
            if not outputs.get(path, True):
                continue
            hidden = path in ignored or folder in ignored or (name.startswith(".") and not in_git)
            if hidden and any(file_state.is_inside(output, [path]) for output in outputs):
                hidden = False
                ignored.add(path)  # Of what it holds, only the outputs travel.
            hidden = hidden and not file_state.is_inside(path, outputs)
            if hidden or is_virtualenv(path) or (is_dotenv(path) and not os.path.isdir(path)):
                yield "withheld", path
            elif os.path.islink(path):
                yield "link", path
            elif os.path.isdir(path):
                inner.append(name)
                yield "folder", path
            else:
                yield "file", path


def _ignored(folder: str) -> list[str]:
    if (names := ignored_paths(Path(folder))) is None:
        raise UsageError(
            f"git cannot say what {folder} ignores, so nothing was sent to the cluster. "
            "Check that `git status` works there."
        )
    return [os.path.join(folder, name) for name in names]
