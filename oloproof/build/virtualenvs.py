"""Makes a virtualenv that is updated in place end up as a new one would.

`pip install` never removes a package, and uv reuses its build of a local one whose source changed.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from oloproof.config.interpreters import is_virtualenv
from oloproof.core.filenames import lists_dependencies
from oloproof.plan import installed
from oloproof.plan.targets import PlannedStep
from oloproof.plan.walking import walk

_LISTED = "oloproof-listed.txt"  # In the virtualenv: the packages that the step last asked for.
_NEVER_REMOVED = {"oloproof", "pip", "setuptools", "uv", "wheel"}
_BUILD_FILES = ("pyproject.toml", "setup.py")
_WORD = re.compile(r"[A-Za-z0-9][\w.-]*")


def before_installing(step: PlannedStep, notice: Callable[[str], None]) -> None:
    """Prepare a virtualenv for its step.

    Anything that is removed here and is still needed, the step installs again.
    """
    workspace = step.action.workspace
    for name in step.spec.outputs.paths:
        folder = Path(workspace.path_of(name))
        if is_virtualenv(folder):
            if dropped := _uninstall_dropped(step, folder):
                notice(f"Removed from {name}, as no longer listed: {', '.join(dropped)}.")
            found = installed.installs_from(workspace.repository, _sites(folder))
            _touch_build_files(source for _, source, editable in found if not editable)
        elif "env" in folder.name and workspace.original is None:
            files = (
                Path(workspace.path_of(n)) for n, _ in walk(workspace, str(workspace.repository))
            )
            _touch_build_files(path.parent for path in files if path.name in _BUILD_FILES)


def after_installing(step: PlannedStep, virtualenv: str) -> None:
    folder = Path(step.action.workspace.path_of(virtualenv))
    listed = _listed_words(step, folder) & _installed(folder).keys()
    (folder / _LISTED).write_text("".join(f"{name}\n" for name in sorted(listed)), "utf-8")


def _touch_build_files(sources: Iterator[Path]) -> None:
    """uv builds a local package again only if the time of one of these has changed."""
    for path in (source / name for source in sources for name in _BUILD_FILES):
        if path.is_file():
            os.utime(path)


def _uninstall_dropped(step: PlannedStep, folder: Path) -> list[str]:
    """Remove what the step's files used to list and no longer do, and what only that required."""
    if not (record := folder / _LISTED).is_file():
        return []
    kept, packages = _listed_words(step, folder) | _NEVER_REMOVED, _installed(folder)
    dropped, removed = set(record.read_text("utf-8").split()), list[str]()
    while True:
        required = {name for each in packages.values() for name in _requirements(each)}
        if (name := min((dropped - kept - required) & packages.keys(), default=None)) is None:
            return removed
        package = packages.pop(name)
        unasked = (n for n in _requirements(package) if n in packages)
        dropped.update(n for n in unasked if packages[n].read_text("REQUESTED") is None)
        _uninstall(package, folder)
        removed.append(name)


def _uninstall(package: Distribution, folder: Path) -> None:
    paths = [Path(os.path.normpath(str(file.locate()))) for file in package.files or ()]
    paths = [path for path in paths if path.is_relative_to(folder)]
    for path in paths:
        path.unlink(missing_ok=True)
    # An empty folder would still import, as a namespace package.
    parents = {p for path in paths for p in path.parents if "site-packages" in p.parts[:-1]}
    for parent in sorted(parents, reverse=True):
        if parent.is_dir() and set(os.listdir(parent)) <= {"__pycache__"}:
            shutil.rmtree(parent)


def _listed_words(step: PlannedStep, folder: Path) -> set[str]:
    """Every word of its command, its declared inputs and the dependency files beside it."""
    paths = [Path(step.action.workspace.path_of(name)) for name in step.logs.declared.files]
    paths += [p for p in folder.parent.iterdir() if lists_dependencies(p.name) and p.is_file()]
    texts = [re.sub(r"(?m)(^|\s)#.*", "", path.read_text("utf-8", "replace")) for path in paths]
    return set(map(_normal, _WORD.findall(" ".join([*texts, *step.action.command]))))


def _installed(folder: Path) -> dict[str, Distribution]:
    found = distributions(path=[*map(str, _sites(folder))])
    return {_normal(each.name): each for each in found if each.read_text("METADATA")}


def _requirements(package: Distribution) -> list[str]:
    """Those behind an extra are left out, since nothing records which extras were asked for."""
    always = (line for line in package.requires or () if "extra" not in line.partition(";")[2])
    return [_normal(_WORD.findall(line)[0]) for line in always]


def _sites(folder: Path) -> list[Path]:
    return sorted(folder.glob("lib/python*/site-packages"))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
