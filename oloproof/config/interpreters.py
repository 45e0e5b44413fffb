"""Chooses the Python that runs user code, until a prepare step makes a virtualenv."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from oloproof.config.document import Section
from oloproof.core.file_state import is_inside
from oloproof.core.posix import VIRTUALENV_PYTHON


def is_virtualenv(path: str | Path) -> bool:
    return os.path.exists(os.path.join(path, "pyvenv.cfg"))


def find_interpreter(top: Section, repository: Path, outputs: Sequence[str]) -> str:
    """A Python among the `outputs` of prepare steps is passed over, as it may not be made yet."""
    root = top.document.path.parent
    made = [os.path.normpath(root / output) for output in outputs]
    if name := top["python"]:
        path = root / os.path.expanduser(name)
        if not is_inside(os.path.normpath(path), made):
            found = shutil.which(path / VIRTUALENV_PYTHON) or shutil.which(path)
            if (found := found or shutil.which(name)) is None:
                hint = "Give an interpreter or a virtualenv, such as .venv/bin/python."
                raise top.error("python", f"there is no interpreter at '{name}'", hint)
            return _outside(os.path.abspath(found), made)
    folders = [folder for folder in (root, *root.parents) if folder.is_relative_to(repository)]
    active = [Path(os.environ["VIRTUAL_ENV"])] if os.environ.get("VIRTUAL_ENV") else []
    candidates = (venv / VIRTUALENV_PYTHON for venv in (*active, *(f / ".venv" for f in folders)))
    existing = (str(each) for each in candidates if each.exists())
    return _outside(next((p for p in existing if not is_inside(p, made)), sys.executable), made)


def _outside(python: str, made: list[str]) -> str:
    """A virtualenv's Python is a link to the one that it was made from."""
    return os.path.realpath(python) if is_inside(python, made) else python
