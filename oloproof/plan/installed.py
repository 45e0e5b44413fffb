"""The packages that are installed for a program, which oloproof cannot watch it import."""

import json
import os
import shutil
from collections.abc import Iterator
from glob import glob
from pathlib import Path
from typing import Any

from oloproof.config import node_projects
from oloproof.config.interpreters import is_virtualenv
from oloproof.config.workspace import Workspace
from oloproof.core import file_state
from oloproof.core.canonical import digest
from oloproof.core.posix import VIRTUALENV_PYTHON

_TOOLS = ("oloproof-", "pip-", "setuptools-", "wheel-")


def node_folders(workspace: Workspace, files: list[str]) -> list[str]:
    """The names of the `node_modules` folders in which Node would look from these files."""
    starts = {workspace.root, *(Path(workspace.path_of(name)).parent for name in files)}
    folders = {each for start in starts for each in (start, *start.parents)}
    return sorted(
        workspace.name_of(folder / "node_modules")
        for folder in folders
        if folder.is_relative_to(workspace.repository) and (folder / "package.json").is_file()
    )


def node_packages(folder: str) -> list[str]:
    return sorted(glob("[!@]*", root_dir=folder) + glob("@*/*", root_dir=folder))


def node_digest(folder: str) -> str:
    return digest(
        {
            name: file_state.of_file(os.path.join(folder, name, "package.json"))
            for name in node_packages(folder)
            if os.path.isdir(os.path.join(folder, name))
        }
    )


def has_workspaces(repository: Path, folder: Path) -> bool:
    """Whether a package in this `node_modules` is a link to source in the repository."""
    sources = ((folder / name).resolve() for name in node_packages(str(folder)))
    return any(s.is_relative_to(repository) and "node_modules" not in s.parts for s in sources)


def node_copies_from(repository: Path, folder: str) -> Iterator[tuple[str, Path]]:
    """Each `file:` dependency that was copied from the repository into this `node_modules`."""
    manifest = node_projects.manifest(Path(folder).parent)
    for table in ("dependencies", "devDependencies"):
        for name, version in dict(manifest.get(table) or {}).items():
            source = Path(folder).parent.joinpath(str(version).removeprefix("file:")).resolve()
            is_copy = str(version).startswith("file:") and Path(folder, name).resolve() != source
            if is_copy and source.is_relative_to(repository):
                yield name, source


def python_sites(workspace: Workspace, program: str) -> list[Path]:
    """The site-packages of a program that is Python, or a script in a virtualenv.

    With no `program`, those of the project's interpreter.
    """
    wanted = workspace.path_of(program) if "/" in program else program or workspace.python
    found = shutil.which(wanted, path=workspace.environ.get("PATH")) if "\0" not in wanted else None
    if found is None:
        return []
    if file_state.is_inside(workspace.name_of(found), workspace.outputs):
        found = os.path.realpath(found)  # A prepare step makes that virtualenv from this Python.
    prefix = Path(found).parent.parent
    if not (Path(found).name.startswith("python") or is_virtualenv(prefix)):
        return []
    return sorted(prefix.glob("lib/python*/site-packages"))


def python_digest(sites: list[Path]) -> str:
    """New code that was installed from a folder or from git often keeps its version number."""
    records = [r for site in sites for r in site.glob("*-info") if not r.name.startswith(_TOOLS)]
    return digest({record.name: _code_hashes(record) for record in records})


def virtualenv_digest(folder: str) -> str:
    """Stands for its packages and its Python. It changes if the virtualenv is moved, too."""
    sites = sorted(Path(folder).glob("lib/python*/site-packages"))
    python = os.path.join(folder, VIRTUALENV_PYTHON)
    return digest([python_digest(sites), folder, os.path.realpath(python), os.path.exists(python)])


def installs_from(folder: Path, sites: list[Path]) -> Iterator[tuple[Path, Path, bool]]:
    """Each package that came from inside `folder`: its record, its source, whether editable."""
    from urllib.parse import unquote, urlsplit

    for record in (r for site in sites for r in sorted(site.glob("*-info"))):
        origin = _origin(record)
        url = urlsplit(str(origin.get("url", "")).removeprefix("git+"))
        if url.scheme != "file" or record.name.startswith("oloproof-"):
            continue
        if (source := Path(os.path.realpath(unquote(url.path)))).is_relative_to(folder):
            yield record, source, bool(origin.get("dir_info", {}).get("editable"))


def is_on_path(record: Path, search_path: tuple[str, ...]) -> bool:
    """Whether an editable install is a folder on this path, and needs no import hook."""
    files = [line.partition(",")[0] for line in record_lines(record)]
    texts = (_text(record.parent / name) for name in files if name.endswith(".pth"))
    return any(line.strip() in search_path for text in texts for line in text.splitlines())


def record_lines(record: Path) -> list[str]:
    return _text(record / "RECORD").splitlines()


def _code_hashes(record: Path) -> list[str]:
    origin = _origin(record)
    if not origin or origin.get("dir_info", {}).get("editable"):
        return []
    own = (record.name, "..")
    return sorted(n for n in record_lines(record) if ".pyc," not in n and not n.startswith(own))


def _origin(record: Path) -> dict[str, Any]:
    return _json(record / "direct_url.json")


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(_text(path)))
    except (ValueError, TypeError):
        return {}


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
