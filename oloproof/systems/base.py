"""What every kind of system offers."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import ClassVar

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.identity import parts_of
from oloproof.core.records import Case, Outcome, Parts
from oloproof.worker.runtime import Runtime

Call = Callable[[Case], Awaitable[Outcome]]

# Left out by name, so that a new setting counts unless someone decides otherwise. What `inputs`
# and `env` name enters the key by its content.
_NO_EFFECT = ("name", "timeout_s", "records", "inputs", "code_paths", "env")


class System(ABC):
    remote: ClassVar[bool] = False
    """Its answers come from a service whose code oloproof cannot see."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        self.section = section
        self.workspace = workspace
        self.name: str = section["name"]
        self.version = workspace.expand(section, "version") if "version" in section else None
        self.attempts = 4

    def identity(self) -> Parts:
        """All the settings that can change an answer."""
        settings = self.section.settings(leave_out=_NO_EFFECT)
        if self.version is not None:
            settings["version"] = self.version
        config = settings.pop("config", {})
        return parts_of(settings | {f"config.{key}": value for key, value in config.items()})

    def inputs(self) -> list[str]:
        """Globs of the files that it is known to read."""
        patterns = [*self.section["inputs"], *self.section["code_paths"]]
        return [pattern for pattern in patterns if not pattern.startswith("!")]

    def case_parts(self, case: Case) -> Parts:
        """What it reads of a case, beyond the id and the input."""
        return {}

    @abstractmethod
    def connect(self, runtime: Runtime) -> AbstractAsyncContextManager[Call]:
        """Get ready to be called. Raises a UsageError if that cannot work."""
