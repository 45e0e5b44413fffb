"""Has a prepare step start as it would in a fresh clone: without its own outputs or later ones."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oloproof.config.interpreters import is_virtualenv
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import digest
from oloproof.core.filenames import is_litter_folder
from oloproof.core.git import git
from oloproof.graph.steps import Outputs
from oloproof.store.database import token
from oloproof.store.folder import Folder
from oloproof.store.outputs import OutputRecord, OutputRecords

_RUNNING = OutputRecord("", "")


@contextmanager
def cleared(
    outputs: Outputs, workspace: Workspace, records: OutputRecords, notice: Callable[[str], None]
) -> Iterator[None]:
    """Move a step's old outputs aside while it runs.

    If the step fails or is interrupted, what was moved aside is put back.
    """
    folder = Folder(workspace.root).path
    in_working_tree = workspace.original is None
    before = {name: records.get(name) for name in outputs.paths if in_working_tree}
    moved: dict[str, Path] = {}
    try:
        for name in outputs.paths:
            path = Path(workspace.path_of(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove(aside := folder / "aside" / digest(name))  # A killed step leaves one.
            if os.path.lexists(path) and not (outputs.incremental or is_virtualenv(path)):
                if in_working_tree and before[name] is None:
                    aside = folder / "replaced" / f"{path.name}-{token()[:8]}"
                    kept = workspace.name_of(aside)
                    notice(f"oloproof did not make {name}, so the old one is kept in {kept}.")
                aside.parent.mkdir(parents=True, exist_ok=True)
                moved[name] = Path(shutil.move(path, aside))
        if not outputs.incremental:
            _forget_compilations(workspace)
        records.put(dict.fromkeys(before, _RUNNING))
        yield
    except BaseException:
        for name, aside in moved.items():
            _remove(path := Path(workspace.path_of(name)))
            shutil.move(aside, path)
        records.put({name: record for name, record in before.items() if name in moved})
        raise
    for aside in moved.values():
        if aside.parent.name == "aside":
            _remove(aside)


@contextmanager
def hidden(names: Sequence[str], workspace: Workspace) -> Iterator[None]:
    """Move later steps' outputs away for a while. They are out of date until those steps run."""
    folder = Folder(workspace.root).path / "hidden"
    places = {Path(workspace.path_of(name)): folder / digest(name) for name in names}
    try:
        for path, away in places.items():
            if os.path.lexists(path) and not is_virtualenv(path):
                _remove(away)  # A killed step leaves one.
                folder.mkdir(parents=True, exist_ok=True)
                shutil.move(path, away)
        yield
    finally:
        for path, away in places.items():
            if os.path.lexists(away):
                _remove(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(away, path)


def _forget_compilations(workspace: Workspace) -> None:
    """Delete tsc's record of what it has compiled.

    With its .tsbuildinfo in place, tsc would write only the files that have changed.
    """
    for folder, inner, files in os.walk(workspace.repository):
        inner[:] = [n for n in inner if not (is_litter_folder(n) or is_virtualenv(Path(folder, n)))]
        for path in (Path(folder, name) for name in files if name.endswith(".tsbuildinfo")):
            if not git(workspace.repository, "ls-files", "--", str(path)):
                path.unlink()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
