"""A prepare step: a function or a program that makes an index, a bundle or a virtualenv."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import PrepareSettings, typed
from oloproof.config.workspace import Workspace, outputs_of
from oloproof.core.identity import hidden, parts_of
from oloproof.core.prepared import NAMESPACE_PREFIX
from oloproof.core.records import Outcome, Parts
from oloproof.graph.actions import Action
from oloproof.worker.runtime import Runtime

# What `inputs`, `env` and `needs` name enters the key by its content.
_NO_EFFECT = ("inputs", "env", "needs", "timeout_s", "outputs")


class Prepare(Action):
    """The action of a prepare step."""

    options = typed(PrepareSettings)

    def __init__(self, section: Section, workspace: Workspace) -> None:
        self.outputs = outputs_of(section, workspace.root)
        super().__init__(section, _without_active_virtualenv(workspace, self.outputs))
        self.workspace = self.workspace.with_exclusions_of(section)
        section.one_of("command", "callable")
        self.name = self.options.name
        self.version = workspace.expand(section, "version") if "version" in section else None
        self.needs: tuple[str, ...] = ()  # The compiler sets these.
        self.variable = None
        if self.options.external:
            self.variable = NAMESPACE_PREFIX + re.sub(r"\W", "_", self.name).upper()

    def sample_version(self) -> Any:
        return self.version

    def identity(self) -> Parts:
        settings = self.section.settings(leave_out=_NO_EFFECT)
        version = {} if self.version is None else {"version": self.version}
        return parts_of(settings | version) | {"outputs": hidden(sorted(self.outputs))}

    @property
    def command(self) -> list[str]:
        return [*map(self.workspace.relocated_text, self.options.command or ())]

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Callable[[Any], Awaitable[Outcome]]]:
        from oloproof.worker.once import run_once

        yield lambda _: run_once(self.section, self.workspace, runtime, self.replay)


def _without_active_virtualenv(workspace: Workspace, outputs: tuple[str, ...]) -> Workspace:
    """Installers prefer the active virtualenv to the one that the step is there to make."""
    if not any("env" in os.path.basename(output) for output in outputs):
        return workspace
    environ = {name: value for name, value in workspace.environ.items() if name != "VIRTUAL_ENV"}
    return replace(workspace, environ=environ)
