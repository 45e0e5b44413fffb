"""The kinds of system under test, by the key that declares each."""

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.systems.answers import AnswersSystem
from oloproof.systems.base import System
from oloproof.systems.chat import ChatSystem
from oloproof.systems.command import CommandSystem
from oloproof.systems.function import FunctionSystem
from oloproof.systems.http import HttpSystem

KINDS: dict[str, type[System]] = {
    "callable": FunctionSystem,
    "command": CommandSystem,
    "http": HttpSystem,
    "chat": ChatSystem,
    "answers": AnswersSystem,
}


def load_system(section: Section, workspace: Workspace) -> System:
    kind = section.one_of(*KINDS)
    if "output" in section and kind != "command":
        raise section.error("output", "`output` is for a `command`", "Remove it.")
    return KINDS[kind](section, workspace)
