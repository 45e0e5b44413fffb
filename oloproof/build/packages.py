"""Keeps track of the project's own code when a prepare step installs it as a copy."""

import os
from pathlib import Path

from oloproof.core.file_state import of_file
from oloproof.core.records import Read
from oloproof.errors import StepError
from oloproof.plan import installed
from oloproof.plan.repository import walk
from oloproof.plan.targets import PlannedStep


def installed_copies(step: PlannedStep, virtualenv: str | None) -> list[Read]:
    """An entry for each such package, by which the step depends on the whole repository."""
    workspace, names = step.action.workspace, []
    if virtualenv is not None:
        sites = sorted(Path(workspace.path_of(virtualenv)).glob("lib/python*/site-packages"))
        for record, source, editable in installed.installs_from(workspace.repository, sites):
            if not editable:
                _require_current(step, record, source)
                names.append(record.name.partition("-")[0])
    for output in step.spec.outputs.paths:
        if os.path.basename(output) == "node_modules":
            copies = installed.node_copies_from(workspace.repository, workspace.path_of(output))
            names += [name for name, _ in copies]
    return [Read("installed", name, "") for name in names]


def _require_current(step: PlannedStep, record: Path, source: Path) -> None:
    """Installers skip a package whose version is unchanged, which would leave the old code."""
    workspace, by_leaf = step.action.workspace, dict[str, list[str]]()
    left_over = workspace.name_of(source / "build")  # setuptools keeps copies of its own there.
    for name, _ in walk(workspace, str(source), lambda folder: folder == left_over):
        by_leaf.setdefault(os.path.basename(name), []).append(workspace.path_of(name))
    for line in installed.record_lines(record):
        path = line.partition(",")[0]
        sources = [p for p in by_leaf.get(os.path.basename(path), ()) if p.endswith(f"/{path}")]
        if sources and of_file(str(record.parent / path)) not in map(of_file, sources):
            raise StepError(
                f"{step.spec.target} left an old copy of {workspace.name_of(sources[0])} in the "
                "virtualenv. Have it install the project as a link, as `pip install -e` and "
                "`uv sync` do, or install it again each time."
            )
