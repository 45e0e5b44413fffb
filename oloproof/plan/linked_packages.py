"""Finds the Node workspace packages that some source code imports.

They are reached through `node_modules`, and so are easily left out of a step's `inputs`.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from oloproof.config import node_projects
from oloproof.config.workspace import Workspace
from oloproof.core.filenames import is_source
from oloproof.plan.walking import walk


def imported_workspaces(workspace: Workspace, homes: Iterable[str], files: list[str]) -> list[str]:
    """Their folders, with those that they import in turn. `homes` are `node_modules` folders."""
    folders = (Path(workspace.path_of(home)).parent for home in homes)
    unused = {
        str(node_projects.manifest(each).get("name")): each
        for folder in folders
        for each in node_projects.workspaces(folder)
    }
    found, pending = [], [*files]
    while unused and pending:
        if not is_source(name := pending.pop()):
            continue
        text = Path(workspace.path_of(name)).read_text(errors="replace")
        for package in [p for p in unused if re.search(f"[\"']{re.escape(p)}[\"'/]", text)]:
            found.append(workspace.name_of(folder := unused.pop(package)))
            pending += [inner for inner, _ in walk(workspace, str(folder))]
    return sorted(found)
