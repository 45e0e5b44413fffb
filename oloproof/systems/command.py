"""A program in any language: the input on stdin, the output on stdout."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from oloproof.core.calls import Replay
from oloproof.systems.driven import Ask, DrivenSystem
from oloproof.worker.runtime import Runtime


class CommandSystem(DrivenSystem):
    """A system that runs a program for each case."""

    runs_code = True

    @property
    def is_observed(self) -> bool:
        return self.replay.mode == Replay.ALL

    @property
    def command(self) -> list[str]:
        """In a baseline, each path into the working tree leads to the copy instead."""
        return [self.workspace.relocated_text(word) for word in self.options.command]

    @asynccontextmanager
    async def open(self, runtime: Runtime) -> AsyncIterator[Ask]:
        from oloproof.worker.commands import open_command

        async with open_command(
            self.section, self.command, self.workspace, runtime, self.replay
        ) as run:
            yield lambda case, turn: run(turn | {"input": case.input} if turn else case.input)
