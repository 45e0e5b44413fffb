"""The kinds of system under test, by the key that declares each. Only those in use are imported."""

from importlib import import_module

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.systems.base import System

KINDS = {
    "callable": "function:FunctionSystem",
    "command": "command:CommandSystem",
    "http": "http:HttpSystem",
    "chat": "chat:ChatSystem",
    "answers": "answers:AnswersSystem",
}


def load_system(section: Section, workspace: Workspace) -> System:
    kind = section.one_of(*KINDS)
    if "output" in section and kind != "command":
        raise section.error("output", "`output` is for a `command`", "Remove it.")
    module, _, name = KINDS[kind].partition(":")
    system: System = getattr(import_module(f"{__name__}.{module}"), name)(section, workspace)
    return system
