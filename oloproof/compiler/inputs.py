"""Reads what a block declares about its inputs."""

import os
import re
from pathlib import Path

from oloproof.config import node_projects
from oloproof.config.interpreters import is_virtualenv
from oloproof.config.settings import InputSettings, SystemSettings
from oloproof.graph.actions import Action
from oloproof.graph.steps import DeclaredInputs
from oloproof.systems.prepare import Prepare

_INCLUDE = re.compile(r"(?m)^\s*(?:-r|-c|--requirement|--constraint)[ =]*(\S+)")
_MODULE = re.compile(r"[A-Za-z_]\w*(?:[./]\w+)*")
_FIND_THEIR_OWN_APP = {"flask", "fastapi"}
_USUAL_APPS = ("app", "wsgi", "main", "api", "app.main", "app.app", "app.api")


def declared_inputs(action: Action) -> DeclaredInputs:
    """The patterns with a `!` are the workspace's concern, and are not among these."""
    written, older = InputSettings(action.section), SystemSettings(action.section).code_paths
    patterns = [*(written.inputs or ()), *(older or ())]
    in_command = _named_files(action)
    named = (*in_command, *action.named_files, *_install_inputs(action))
    if isinstance(action, Prepare):
        named += _included_requirements(action, [*named, *patterns])
    return DeclaredInputs(
        _positive(patterns), _positive(written.env or []), named, _modules(action, in_command)
    )


def command_paths(action: Action) -> list[str]:
    """Each word of its command, read as a path. In `--file=x`, that is x."""
    words = [word.rpartition("=")[2] for word in action.command if "\0" not in word]
    return [action.workspace.path_of(word) for word in words]


def _positive(patterns: list[str]) -> tuple[str, ...]:
    return tuple(pattern for pattern in patterns if not pattern.startswith("!"))


def _named_files(action: Action) -> tuple[str, ...]:
    workspace = action.workspace
    return tuple(
        workspace.name_of(path)
        for path in map(Path, command_paths(action))
        if os.path.isfile(path)
        and path.is_relative_to(workspace.repository)
        and not is_virtualenv(path.parent.parent)
    )


def _install_inputs(action: Action) -> list[str]:
    """A step that makes `node_modules` reads its manifests and patches, listed or not."""
    outputs = action.outputs if isinstance(action, Prepare) else ()
    paths = (Path(action.workspace.path_of(name)) for name in outputs)
    homes = (path.parent for path in paths if path.name == node_projects.PACKAGES)
    files = (file for home in homes for file in node_projects.install_inputs(home))
    return [*dict.fromkeys(map(action.workspace.name_of, files))]


def _included_requirements(action: Action, names: list[str]) -> tuple[str, ...]:
    """The files that a requirements file brings in with -r or -c."""
    workspace, found, pending = action.workspace, dict[str, None](), [*names]
    while pending:
        path = Path(workspace.path_of(pending.pop()))
        if path.suffix in (".txt", ".in") and os.path.isfile(path):
            included = _INCLUDE.findall(path.read_text("utf-8", "replace"))
            new = {workspace.name_of(path.parent / name) for name in included} - found.keys()
            found |= dict.fromkeys(sorted(new))
            pending += new
    return tuple(found)


def _modules(action: Action, named: tuple[str, ...]) -> tuple[str, ...]:
    """That of its `callable`. In a command, any word may name one, as in `uvicorn app:api`."""
    if entry := SystemSettings(action.section).callable:
        return (entry.partition(":")[0],)
    scripts = (Path(action.workspace.path_of(n)) for n in named if n.endswith((".sh", ".bash")))
    text = " ".join([*action.command, *(each.read_text("utf-8", "replace") for each in scripts)])
    words = [word.replace("/", ".") for word in _MODULE.findall(text)]
    if any(word.rpartition(".")[2] in _FIND_THEIR_OWN_APP for word in words):
        words += _USUAL_APPS
    return tuple(dict.fromkeys(words))
