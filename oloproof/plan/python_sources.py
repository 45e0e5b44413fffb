"""Works out from source which of the project's files some Python code may use.

It is for code whose real reads cannot be seen, or that may skip them on some runs.
"""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from oloproof.config.workspace import Workspace
from oloproof.core.file_state import is_inside

_LONGEST_NAME = 200


def reachable_files(workspace: Workspace, modules: Iterable[str], scripts: list[str]) -> list[str]:
    """The modules that these import, directly or not, and the files that their text names."""
    starts = [Path(workspace.path_of(name)) for name in scripts]
    folders = [Path(workspace.path_of(folder)) for folder in (*workspace.python_path, ".")]
    folders += [script.parent for script in starts]
    pending = [*starts]
    for module in modules:
        pending += _files_of(f"{module}.__main__", folders)
    found: set[Path] = set()
    while pending:
        path = Path(os.path.normpath(pending.pop()))
        inside = is_inside(str(path), [str(workspace.repository)])
        if inside and path not in found and not workspace.maker_of(workspace.name_of(path)):
            found.add(path)
            pending += _used_by(path, folders, workspace) if path.suffix == ".py" else ()
    return sorted(map(workspace.name_of, found))


def _files_of(module: str, folders: list[Path]) -> Iterator[Path]:
    """The module's file, and those of the packages above it."""
    parts = module.split(".")
    for folder in folders:
        for depth in range(1, len(parts) + 1):
            stem = folder.joinpath(*parts[:depth])
            yield from filter(os.path.isfile, (stem / "__init__.py", Path(f"{stem}.py")))


def _used_by(path: Path, folders: list[Path], workspace: Workspace) -> Iterator[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    above = [each for each in path.parents if each.is_relative_to(workspace.repository)]
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (file for each in names for file in _files_of(each.name, folders))
            case ast.ImportFrom(module, names, level):
                homes = [*path.parents][level - 1 : level] if level else folders
                for each in names:
                    yield from _files_of(".".join(filter(None, (module, each.name))), homes)
            case ast.Constant(str(text)) if "." in text and len(text) < _LONGEST_NAME:
                yield from filter(
                    os.path.isfile, (each / text for each in (*above, workspace.root))
                )
