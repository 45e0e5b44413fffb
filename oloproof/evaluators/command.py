"""A user's program in any language: the case as JSON on stdin, and a verdict as JSON on stdout."""

import glob
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from oloproof.config.dataset.source import files_matching
from oloproof.config.document import Section
from oloproof.config.settings import CodeSettings, InputSettings
from oloproof.config.text import MAX_FILE_BYTES
from oloproof.config.workspace import Workspace
from oloproof.core.calls import OBSERVED_NAMES, Replay
from oloproof.core.records import Outcome
from oloproof.evaluators.base import Judge
from oloproof.evaluators.source_reads import ALL_VERDICTS
from oloproof.evaluators.user_code import ALWAYS_READ, CodeEvaluator
from oloproof.expr.expression import VERDICTS
from oloproof.graph.actions import Answer
from oloproof.worker.runtime import Runtime

_FIELD = re.compile(rf"\b({'|'.join((*OBSERVED_NAMES, VERDICTS))})\b")


class CommandEvaluator(CodeEvaluator):
    """The `command` evaluator."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        patterns = [each for each in InputSettings(section).inputs or () if each[0] != "!"]
        if self.model_judged and not patterns:
            message = "people validate one version of a judge, and this one's files are not known"
            raise section.error("model_judge", message, "List them under `inputs`.")
        self._fields = self._fields_named(patterns)
        self.reads = (*ALWAYS_READ, *(name for name in OBSERVED_NAMES if name in self._fields))

    @property
    def is_observed(self) -> bool:
        return self.replay.mode == Replay.ALL

    @property
    def command(self) -> list[str]:
        return CodeSettings(self.section).command

    def verdicts_read(self) -> tuple[str, ...]:
        return (ALL_VERDICTS,) if VERDICTS in self._fields else ()

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Judge]:
        from oloproof.worker.commands import open_command

        async def judge(answer: Answer) -> Outcome:
            chosen = self.chosen_for(answer)
            return chosen.verdict_in(await run(chosen.argument(answer)))

        async with open_command(
            self.section, self.command, self.workspace, runtime, self.replay
        ) as run:
            yield judge

    def _fields_named(self, patterns: list[str]) -> set[str]:
        """A program's reads cannot be seen, so it gets the further fields that its files name."""
        root = self.workspace.root
        globs = [*map(glob.escape, self.command), *patterns, *(f"{each}/**" for each in patterns)]
        paths = {path for each in globs for path in files_matching(root, each)}
        small = (path for path in paths if path.stat().st_size < MAX_FILE_BYTES)
        sources = (path.read_text("utf-8", "replace") for path in small)
        texts = [*self.command, *(text for text in sources if "\0" not in text)]
        return {name for text in texts for name in _FIELD.findall(text)}
