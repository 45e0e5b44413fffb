"""Keeps track of the project's own code when a prepare step installs it as a copy."""

import glob
import os
from pathlib import Path

from oloproof.config.node_projects import PACKAGES
from oloproof.core.file_state import of_file
from oloproof.core.records import Read
from oloproof.errors import StepError
from oloproof.plan import installed
from oloproof.plan.targets import PlannedStep
from oloproof.plan.walking import walk


def installed_copies(step: PlannedStep, virtualenv: str | None) -> list[Read]:
    """Entries for its log. With a package from a folder, it depends on the whole repository."""
    workspace, names = step.action.workspace, []
    if virtualenv is not None:
        sites = sorted(Path(workspace.path_of(virtualenv)).glob("lib/python*/site-packages"))
        for record, source, editable in installed.installs_from(workspace.repository, sites):
            if not editable:
                _require_current(step, record, source)
                names.append(record.name.partition("-")[0])
    reads = []
    for output in (name for name in step.spec.outputs.paths if os.path.basename(name) == PACKAGES):
        for name, source in installed.node_copies_from(
            workspace.repository, workspace.path_of(output)
        ):
            if source.is_file():
                reads.append(Read("file", workspace.name_of(source), of_file(str(source))))
            else:
                names.append(name)
    return reads + [Read("installed", name, "") for name in names]


def _require_current(step: PlannedStep, record: Path, source: Path) -> None:
    """Installers skip a package whose version is unchanged, which would leave the old code."""
    workspace, by_leaf = step.action.workspace, dict[str, list[str]]()
    left_over = workspace.name_of(source / "build")  # setuptools keeps copies of its own there.
    for name, _ in walk(workspace, str(source), lambda folder: folder == left_over):
        by_leaf.setdefault(os.path.basename(name), []).append(workspace.path_of(name))
    for line in installed.record_lines(record):
        path = line.partition(",")[0]
        sources = [p for p in by_leaf.get(os.path.basename(path), ()) if p.endswith(f"/{path}")]
        deleted = not sources and any(source.glob(f"build/lib*/{glob.escape(path)}"))
        if deleted or (sources and of_file(str(record.parent / path)) not in map(of_file, sources)):
            name = workspace.name_of(sources[0]) if sources else path
            raise StepError(
                f"{step.spec.target} left an old copy of {name} in the virtualenv. Have it install "
                "that package as a link (`pip install -e`, or `editable = true` for uv), or build "
                "it afresh each time, with no build/ folder left over."
            )
