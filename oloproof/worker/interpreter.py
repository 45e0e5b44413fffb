"""What the project's interpreter would import from, learnt without importing any user code."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from oloproof.config.workspace import Workspace
from oloproof.core.package import PACKAGE
from oloproof.errors import UsageError

OLDEST = (3, 9)

_PROBE = """
import os, sys
facts = ["%d.%d" % sys.version_info[:2], os.path.dirname(os.__file__)]
facts += [" ".join(sys.builtin_module_names)] + sys.path
sys.stdout.write("\\0" + "\\0".join(facts) + "\\0")
sys.stdout.flush()
os._exit(0)
"""


class Interpreter(NamedTuple):
    """What is known about the project's Python."""

    version: str
    search_path: tuple[str, ...]
    standard: tuple[str, ...]
    sites: tuple[str, ...]
    built_in: frozenset[str]
    installed_paths: tuple[str, ...]  # The search path without the config's `python_path`.

    @property
    def libraries(self) -> tuple[str, ...]:
        """Folders whose files are no inputs: a package counts by its version."""
        return (*self.standard, *self.sites, str(PACKAGE))


class _Question(NamedTuple):
    """All that the interpreter's answer depends on, apart from its own files."""

    python: str
    folder: Path
    variables: frozenset[tuple[str, str]]

    @classmethod
    def about(cls, workspace: Workspace) -> "_Question":
        return cls(workspace.python, workspace.root, frozenset(workspace.environ.items()))

    def start(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [self.python, "-c", _PROBE],
            cwd=self.folder,
            env=dict(self.variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def ask(self) -> bytes:
        with _asked_ahead.pop(self, None) or self.start() as process:
            try:
                return process.communicate(timeout=60)[0]
            finally:
                process.kill()


_asked_ahead: "dict[_Question, subprocess.Popen[bytes]]" = {}


@contextmanager
def probing_ahead(workspaces: Iterable[Workspace]) -> Iterator[None]:
    """Start these interpreters now, for the probes that the block is likely to need."""
    try:
        for question in set(map(_Question.about, workspaces)) - _asked_ahead.keys():
            with suppress(OSError, ValueError):  # The probe itself will report it.
                _asked_ahead[question] = question.start()
        yield
    finally:
        forget_probes_ahead()


def forget_probes_ahead() -> None:
    """Call before anything that could change an interpreter."""
    while _asked_ahead:
        with _asked_ahead.popitem()[1] as process:
            process.kill()


@lru_cache(maxsize=32)
def probe(workspace: Workspace) -> Interpreter:
    advice = "Set `python` in oloproof.yaml to the interpreter that your application uses."
    try:
        answer = _Question.about(workspace).ask()
        version, standard, built_in, *entries = os.fsdecode(answer).split("\0")[1:-1]
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise UsageError(f"{workspace.python} does not run as Python. {advice}") from None
    if tuple(map(int, version.split("."))) < OLDEST:
        raise UsageError(f"{workspace.python} is Python {version}; 3.9 is the oldest. {advice}")
    folders = [
        os.path.normpath(workspace.root / f) for f in (*workspace.python_path, *entries) if f
    ]
    sites = [f for f in folders if os.path.basename(f) in ("site-packages", "dist-packages")]
    archive = f"python{version.replace('.', '')}.zip"
    own = [f for f in folders if f.startswith(standard) or os.path.basename(f) == archive]
    moved = [f if f in own or f in sites else str(workspace.relocated(Path(f))) for f in folders]
    return Interpreter(
        version,
        tuple(dict.fromkeys(moved)),
        tuple(folder for folder in own if folder not in sites),
        tuple(sites),
        frozenset(built_in.split()),
        tuple(moved[len([*filter(None, workspace.python_path)]) :]),
    )


@lru_cache(maxsize=32)
def child_environ(workspace: Workspace) -> dict[str, str]:
    """The environment of a process that runs user code.

    In a baseline or on a cluster, each path into the working tree leads to the copy instead, so
    that a program whose reads cannot be checked still finds the right files.
    """
    if workspace.original is None:
        return workspace.environ
    environ = {name: workspace.relocated_text(value) for name, value in workspace.environ.items()}
    if any((folder / ".venv").is_symlink() for folder in (workspace.root, workspace.repository)):
        environ["UV_NO_SYNC"] = "1"  # `uv run` would install the copy into the working tree's.
    # An editable install is on the interpreter's own path, behind anything in PYTHONPATH.
    editable = [
        folder
        for folder in probe(workspace).installed_paths
        if Path(folder).is_relative_to(workspace.repository)
    ]
    if editable:
        folders = filter(None, [environ.get("PYTHONPATH"), *editable])
        environ["PYTHONPATH"] = os.pathsep.join(folders)
    return environ
