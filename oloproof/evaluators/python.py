"""A user's function, run in a worker process of its own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import CodeSettings
from oloproof.config.workspace import Workspace
from oloproof.core.records import Outcome
from oloproof.evaluators.base import AsyncEvaluator, Judge
from oloproof.evaluators.verdict_reads import verdicts_read_by
from oloproof.graph.actions import Answer
from oloproof.worker.runtime import Runtime


class PythonEvaluator(AsyncEvaluator):
    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace.for_evaluator(section))
        self.reads = ("input", "expected", "metadata", "output", "artifacts")

    def settings(self) -> dict[str, Any]:
        """What `inputs` and `env` name enters the key by its content."""
        return {k: v for k, v in super().settings().items() if k not in ("inputs", "env")}

    def verdicts_read(self) -> tuple[str, ...]:
        return verdicts_read_by(CodeSettings(self.section).callable, self.workspace)

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Judge]:
        from oloproof.worker.pool import Workers

        workers = Workers(self.section, self.workspace, runtime, as_object=True)

        async def judge(answer: Answer) -> Outcome:
            scope = answer.scope()
            # The id is not in the key, so the function must not be able to learn it.
            argument = {key: scope.get(key) for key in self.reads}
            if answer.verdicts:
                argument["verdicts"] = answer.verdicts
            return self.graded(await runtime.retrier.call(lambda: workers.call("", argument)))

        async with workers.running():
            yield judge
