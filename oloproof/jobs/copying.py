"""Makes a commit's copy for a baseline, with the working tree's ignored files linked into it."""

import glob
import os
import shutil
from pathlib import Path

from oloproof.config.node_projects import PACKAGES
from oloproof.config.sharing import shared_matcher
from oloproof.config.workspace import Workspace
from oloproof.core.file_state import UNLISTED
from oloproof.core.filenames import is_source
from oloproof.core.git import git, ignored_paths
from oloproof.errors import UsageError
from oloproof.jobs.git import untracked_files
from oloproof.plan import installed
from oloproof.plan.snapshot import Snapshot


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
        if name.endswith(".tsbuildinfo"):
            continue  # It would tell the commit's compiler that its work is done.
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


def finish_copy(copy: Workspace, links: list[Path]) -> list[Path]:
    """Keep the links from leading code back to the working tree, and add what is `shared`.

    Gives the links that are left. No output of a prepare step is among them.
    """
    assert copy.original is not None
    links = _without_outputs(copy, links)
    is_litter = Snapshot(copy).is_litter
    for each in links:
        if each.name == "node_modules" and installed.has_workspaces(copy.original, each):
            packages = each.readlink()
            each.unlink()
            _mirror_packages(packages, each, copy)
        elif not is_litter(copy.name_of(each)):
            _copy_code_behind(each)
    _without_outputs(copy, _link_shared(copy, copy.original))
    return links


def copy_packages(copy: Workspace, links: list[Path]) -> None:
    """Replace each linked `node_modules` with a copy, since a prepare step may install there."""
    assert copy.original is not None
    for folder in (each for each in links if each.name == PACKAGES):
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder)  # A mirror, which holds only links.
        shutil.copytree(copy.original / folder.relative_to(copy.repository), folder, symlinks=True)
        for entry in (*folder.glob("*"), *folder.glob("@*/*")):
            if entry.is_symlink():
                _redirect(entry, copy.original, copy.repository)


def _without_outputs(copy: Workspace, links: list[Path]) -> list[Path]:
    """Remove the links to outputs. A linked folder above one becomes a folder of links."""
    outputs = [Path(copy.path_of(name)) for name in copy.outputs]
    kept, pending = [], [*links]
    while pending:
        each = pending.pop(0)
        if any(map(each.is_relative_to, outputs)):
            each.unlink()
        elif any(output.is_relative_to(each) for output in outputs):
            original = each.readlink()
            each.unlink()
            each.mkdir()
            pending += link(original, each)
        else:
            kept.append(each)
    return kept


def _link_shared(copy: Workspace, repository: Path) -> list[Path]:
    """What is shared may also be untracked, or lie beside the repository."""
    root = repository / copy.root.relative_to(copy.repository)
    is_shared = shared_matcher(copy.shared_paths)
    paths = [repository / name for name in untracked_files(repository)] if copy.shared_paths else []
    for pattern in copy.shared_paths:
        matches = glob.glob(pattern.removesuffix("/**"), root_dir=root)
        found = (Path(os.path.normpath(root / m)) for m in matches if not os.path.isabs(m))
        paths += [p for p in found if not (p.is_relative_to(repository) or root.is_relative_to(p))]
    names = {os.path.relpath(path, root): path for path in paths}
    return [
        made
        for name, path in names.items()
        if is_shared(name)
        for made in link(path, Path(copy.path_of(name)))
    ]


def _mirror_packages(original: Path, mirror: Path, copy: Workspace) -> None:
    """npm links each workspace into `node_modules`. Those links must lead to the commit's code."""
    mirror.mkdir()
    for entry in original.iterdir():
        if entry.is_symlink():
            (mirror / entry.name).symlink_to(copy.relocated(entry.readlink()))
        elif entry.is_dir() and entry.name.startswith(("@", ".bin")):
            _mirror_packages(entry, mirror / entry.name, copy)
        else:
            (mirror / entry.name).symlink_to(entry)


def _copy_code_behind(link: Path) -> None:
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
