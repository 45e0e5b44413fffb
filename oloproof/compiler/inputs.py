"""Reads what a block declares about its inputs."""

import os
from pathlib import Path

from oloproof.config.interpreters import is_virtualenv
from oloproof.config.settings import InputSettings, SystemSettings
from oloproof.graph.actions import Action
from oloproof.graph.steps import DeclaredInputs


def declared_inputs(action: Action) -> DeclaredInputs:
    """The patterns with a `!` are the workspace's concern, and are not among these."""
    written, older = InputSettings(action.section), SystemSettings(action.section).code_paths
    patterns = [*(written.inputs or ()), *(older or ())]
    return DeclaredInputs(_positive(patterns), _positive(written.env or []), _named_files(action))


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
