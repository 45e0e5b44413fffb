"""What is asked of git. Nothing here changes the working tree or its index."""

import os
from pathlib import Path

from oloproof.config.workspace import Workspace
from oloproof.core.git import git
from oloproof.errors import UsageError


def clean_commit(repository: Path) -> str | None:
    """The commit that is checked out, unless tracked files differ from it."""
    clean = git(repository, "status", "--porcelain", "--untracked-files=no") == ""
    return git(repository, "rev-parse", "HEAD") if clean else None


def changed_since(repository: Path, commit: str) -> list[str]:
    """The tracked files of the working tree that differ from the commit's."""
    return _names(git(repository, "diff", "-z", "--name-only", "--no-renames", commit))


def untracked_files(repository: Path) -> list[str]:
    return _names(git(repository, "ls-files", "-z", "--others", "--exclude-standard"))


def files_holding(repository: Path, text: str, commit: str | None = None) -> list[str]:
    """In the working tree, unless a commit is given."""
    search = ("grep", "-z", "-l", "--fixed-strings", "-e", text)
    if commit is None:
        return _names(git(repository, *search))
    return [name.removeprefix(f"{commit}:") for name in _names(git(repository, *search, commit))]


def is_untracked(repository: Path, path: Path) -> bool:
    inside = Path(os.path.normpath(path)).is_relative_to(repository)
    return inside and git(repository, "ls-files", "--", str(path)) == ""


def files_named(repository: Path, pattern: str) -> list[str]:
    return _names(git(repository, "ls-files", "-z", "--", pattern))


def would_ignore(copy: Workspace, names: list[str]) -> list[str]:
    """Those of these absent paths that the commit's own rules ignore, as a file or as a folder."""
    assert copy.original is not None
    paths = {os.path.relpath(copy.path_of(name), copy.repository): name for name in names}
    # git refuses the whole question if one path is outside the copy, or behind a link.
    asked = [
        path
        for path in paths
        if not path.startswith("../")
        and not any((copy.repository / each).is_symlink() for each in Path(path).parents)
    ]
    if not asked:
        return []
    folder = git(copy.original, "rev-parse", "--absolute-git-dir")
    options = (
        f"--git-dir={folder}",
        "--work-tree=.",
        "check-ignore",
        "--no-index",
        "-z",
        "--stdin",
    )
    listed = git(copy.repository, *options, given="".join(f"{p}\0{p}/\0" for p in asked))
    return sorted({paths[path.removesuffix("/")] for path in _names(listed)})


def resolve(repository: Path, ref: str) -> str:
    def commit_of(name: str) -> str | None:
        return git(
            repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        )

    if commit := commit_of(ref):
        return commit
    shallow = git(repository, "rev-parse", "--is-shallow-repository")
    if shallow is None:
        raise UsageError(
            f"git:{ref} needs git, and a repository that it can read at {repository}. "
            "To compare with a stored run, use --baseline RUN."
        )
    if commit_of(f"origin/{ref}"):
        raise UsageError(f"this clone has no '{ref}'. Did you mean --baseline git:origin/{ref}?")
    if shallow == "true":
        branch = ref.removeprefix("origin/")
        raise UsageError(
            f"this clone is shallow, and lacks '{ref}'. Run `git fetch --depth=1 origin "
            f"{branch}:refs/remotes/origin/{branch}` and use git:origin/{branch}; or, in GitHub "
            "Actions, give actions/checkout `fetch-depth: 0`."
        )
    raise UsageError(f"git knows no commit '{ref}'. Check the name, or `git fetch` it.")


def _names(listed: str | None) -> list[str]:
    return [name for name in (listed or "").split("\0") if name]
