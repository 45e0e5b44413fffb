"""What is asked of git. Nothing here changes the working tree or its index."""

import os
import shutil
from pathlib import Path

from oloproof.config.workspace import Workspace
from oloproof.core.filenames import is_source
from oloproof.core.git import git, ignored_paths
from oloproof.errors import UsageError
from oloproof.worker.child.fingerprints import UNLISTED


def clean_commit(repository: Path) -> str | None:
    """The commit that is checked out, unless tracked files differ from it."""
    clean = git(repository, "status", "--porcelain", "--untracked-files=no") == ""
    return git(repository, "rev-parse", "HEAD") if clean else None


def changed_since(repository: Path, commit: str) -> list[str]:
    """The files of the working tree that differ from the commit's, new ones included."""
    edited = git(repository, "diff", "-z", "--name-only", "--no-renames", commit) or ""
    new = git(repository, "ls-files", "-z", "--others", "--exclude-standard") or ""
    return [name for name in (edited + new).split("\0") if name]


def is_untracked(repository: Path, path: Path) -> bool:
    inside = Path(os.path.normpath(path)).is_relative_to(repository)
    return inside and git(repository, "ls-files", "--", str(path)) == ""


def files_named(repository: Path, pattern: str) -> list[Path]:
    listed = git(repository, "ls-files", "-z", "--", pattern) or ""
    return [repository / name for name in listed.split("\0") if name]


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
    listed = git(copy.repository, *options, given="".join(f"{p}\0{p}/\0" for p in asked)) or ""
    return sorted({paths[path.removesuffix("/")] for path in listed.split("\0") if path})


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


def copy_commit(repository: Path, commit: str, copy: Path, scratch: Path) -> list[Path]:
    """Check a commit out, and link the git-ignored files into it. Gives those links.

    It goes through an index of its own, since `git archive` drops and rewrites files by attribute.
    """
    links = []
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
            links += copy_commit(repository / name, facts.split()[1], copy / name, scratch)
        elif facts.startswith("120000") and (copy / name).is_symlink():
            _redirect(copy / name, repository, copy)
    for name in ignored_paths(repository) or ():
        if not UNLISTED.intersection(Path(name).parts) and not _only_unlisted(repository / name):
            links += link(repository / name, copy / name)
    return links


def link(original: Path, copy: Path) -> list[Path]:
    """Make `original` appear at `copy`, leaving alone whatever the commit has there."""
    if not os.path.lexists(copy):
        if any(parent.is_file() or parent.is_symlink() for parent in copy.parents):
            return []
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(original)
        return [copy]
    if copy.is_dir() and not copy.is_symlink() and original.is_dir():
        return [made for child in original.iterdir() for made in link(child, copy / child.name)]
    return []


def copy_code_behind(link: Path) -> None:
    """Replace a link with real folders and real copies of its code. Data stays linked.

    Node, for one, resolves links, so compiled code behind one would look for the files beside it
    in the working tree.
    """
    original = link.readlink()
    files = [Path(at, name) for at, _, names in os.walk(original) for name in names]
    if not any(map(_is_code, [original, *files])):
        return
    link.unlink()
    if original.is_dir():
        shutil.copytree(original, link, symlinks=True, copy_function=_copy_or_link)
    else:
        shutil.copy2(original, link)


def _copy_or_link(original: str, copy: str) -> None:
    if _is_code(Path(original)):
        shutil.copy2(original, copy)
    else:
        os.symlink(original, copy)


def _is_code(path: Path) -> bool:
    compiled = path.suffix in (".jar", ".dll") or (not path.suffix and os.access(path, os.X_OK))
    return path.is_file() and (is_source(path.name) or compiled)


def _redirect(link: Path, repository: Path, copy: Path) -> None:
    """A committed link may name a file of the working tree by its absolute path."""
    if (target := link.readlink()).is_relative_to(repository):
        link.unlink()
        link.symlink_to(copy / target.relative_to(repository))


def _only_unlisted(path: Path) -> bool:
    return path.is_dir() and UNLISTED.issuperset(os.listdir(path))
