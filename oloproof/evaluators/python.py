"""A user's function, run in a worker process of its own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import CodeSettings, ReplaySettings
from oloproof.config.workspace import Workspace
from oloproof.core.records import Outcome
from oloproof.evaluators.base import AsyncEvaluator, Judge
from oloproof.evaluators.source_reads import observed_names_read_by, verdicts_read_by
from oloproof.graph.actions import Answer
from oloproof.worker.runtime import Runtime

_ALWAYS_READ = ("input", "expected", "metadata", "output", "artifacts")


class PythonEvaluator(AsyncEvaluator):
    runs_code = True

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace.for_evaluator(section))
        entry = CodeSettings(section).callable
        self.reads = (*_ALWAYS_READ, *observed_names_read_by(entry, self.workspace))
        self.replay = ReplaySettings(section).policy

    @property
    def is_observed(self) -> bool:
        return True

    def settings(self) -> dict[str, Any]:
        """What `inputs` and `env` name enters the key by its content."""
        return {k: v for k, v in super().settings().items() if k not in ("inputs", "env")}

    def verdicts_read(self) -> tuple[str, ...]:
        return verdicts_read_by(CodeSettings(self.section).callable, self.workspace)

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Judge]:
        from oloproof.worker.pool import Workers

        workers = Workers(self.section, self.workspace, runtime, self.replay, as_object=True)

        async def judge(answer: Answer) -> Outcome:
            scope = answer.scope()
            # The id is not in the key, so the function must not be able to learn it.
            argument = {key: scope.get(key) for key in _ALWAYS_READ} | dict(answer.observed)
            if answer.verdicts:
                argument["verdicts"] = answer.verdicts
            return self.graded(await runtime.retrier.call(lambda: workers.call("", argument)))

        async with workers.running():
            yield judge
