"""What is asked of git. Nothing here changes the working tree or its index."""

import os
from pathlib import Path

from oloproof.core.git import git, ignored_paths
from oloproof.errors import UsageError
from oloproof.worker.child.fingerprints import UNLISTED


def clean_commit(repository: Path) -> str | None:
    """The commit that is checked out, unless tracked files differ from it."""
    clean = git(repository, "status", "--porcelain", "--untracked-files=no") == ""
    return git(repository, "rev-parse", "HEAD") if clean else None


def changed_since(repository: Path, commit: str) -> list[str]:
    """The files of the working tree that differ from the commit's, new ones included."""
    edited = git(repository, "diff", "-z", "--name-only", commit) or ""
    new = git(repository, "ls-files", "-z", "--others", "--exclude-standard") or ""
    return [name for name in (edited + new).split("\0") if name]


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


def copy_commit(repository: Path, commit: str, copy: Path, scratch: Path) -> None:
    """Through an index of its own: `git archive` would drop and rewrite files by attribute."""
    index = scratch / f"{commit}.index"
    copy.mkdir(parents=True, exist_ok=True)
    steps = (["read-tree", commit], ["checkout-index", "--all", f"--prefix={copy}/"])
    if any(git(repository, *step, index=index) is None for step in steps):
        raise UsageError(
            f"git cannot check out {commit[:12]} of {repository}. Fetch it, and check that "
            f"{scratch.parent} has room."
        )
    for entry in (git(repository, "ls-files", "--stage", "-z", index=index) or "").split("\0"):
        facts, _, name = entry.partition("\t")
        if facts.startswith("160000") and (repository / name / ".git").exists():
            copy_commit(repository / name, facts.split()[1], copy / name, scratch)
    for name in ignored_paths(repository) or ():
        if not UNLISTED.intersection(Path(name).parts) and not _only_unlisted(repository / name):
            link(repository / name, copy / name)


def link(original: Path, copy: Path) -> None:
    """Make `original` appear at `copy`, leaving alone whatever the commit has there."""
    if not os.path.lexists(copy):
        if not any(parent.is_file() or parent.is_symlink() for parent in copy.parents):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.symlink_to(original)
    elif copy.is_dir() and not copy.is_symlink() and original.is_dir():
        for child in original.iterdir():
            link(child, copy / child.name)


def _only_unlisted(path: Path) -> bool:
    return path.is_dir() and UNLISTED.issuperset(os.listdir(path))
