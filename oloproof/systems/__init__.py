"""The kinds of system under test, by the key that declares each."""

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.systems.base import System
from oloproof.systems.function import FunctionSystem

KINDS: dict[str, type[System]] = {
    "callable": FunctionSystem,
}


def load_system(section: Section, workspace: Workspace) -> System:
    return KINDS[section.one_of(*KINDS)](section, workspace)
