"""Chooses the Python that runs user code, until a prepare step makes a virtualenv."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from oloproof.config.document import Section
from oloproof.core.file_state import is_inside
from oloproof.core.posix import VIRTUALENV_PYTHON

_TOOL_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml")  # Such an install has only oloproof.
_PROJECT_FILES = ("pyproject.toml", "requirements.txt", "setup.py")


def is_virtualenv(path: str | Path) -> bool:
    return os.path.exists(os.path.join(path, "pyvenv.cfg"))


def is_environment(path: Path) -> bool:
    """Whether it is a virtualenv or a conda environment."""
    return is_virtualenv(path) or os.path.isdir(path / "conda-meta")


def find_interpreter(top: Section, repository: Path, outputs: Sequence[str]) -> tuple[str, str]:
    """The interpreter, and words that say why it was chosen.

    A Python among the `outputs` of prepare steps is passed over, as it may not be made yet.
    """
    root = top.document.path.parent
    made = [os.path.normpath(root / output) for output in outputs]
    if name := top["python"]:
        path = root / os.path.expanduser(name)
        if not is_inside(os.path.normpath(path), made):
            found = shutil.which(path / VIRTUALENV_PYTHON) or shutil.which(path)
            if (found := found or shutil.which(name)) is None:
                hint = "Give an interpreter or a virtualenv, such as .venv/bin/python."
                raise top.error("python", f"there is no interpreter at '{name}'", hint)
            return _outside(os.path.abspath(found), made), "which `python` names"
    for folder, why in _environments(root, repository):
        python = os.path.join(folder, VIRTUALENV_PYTHON)
        if os.path.exists(python) and not is_inside(python, made):
            return python, why
    return _outside(sys.executable, made), "on which oloproof itself runs"


def _environments(root: Path, repository: Path) -> Iterator[tuple[Path | str, str]]:
    """The places to look in, best first."""
    if active := os.environ.get("VIRTUAL_ENV"):
        yield active, "from the active virtualenv"
    conda = os.environ.get("CONDA_PREFIX")
    # Many shells activate conda's base environment at login, which says nothing about a project.
    is_base = os.environ.get("CONDA_DEFAULT_ENV") == "base"
    for folder in _project_folders(root, repository):
        yield folder / ".venv", "from the project's .venv"
    is_tool = any(Path(sys.prefix, name).exists() for name in _TOOL_RECEIPTS)
    if conda and (not is_base or is_tool):
        yield conda, "from the active conda environment"


def _project_folders(root: Path, repository: Path) -> list[Path]:
    """The config's folder and those above it, as far as the top of the project."""
    folders = [root, *root.parents]
    if not (repository / ".git").exists():
        marked = (f for f in folders if any((f / name).is_file() for name in _PROJECT_FILES))
        repository = next(marked, root.parent if root.parent != Path.home() else root)
    return [folder for folder in folders if folder.is_relative_to(repository)]


def _outside(python: str, made: list[str]) -> str:
    """A virtualenv's Python is a link to the one that it was made from."""
    return os.path.realpath(python) if is_inside(python, made) else python
