"""A user's function, run in a worker process of its own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.records import Outcome
from oloproof.evaluators.base import Answer, Judge, Pooled
from oloproof.worker.runtime import Runtime


class PythonEvaluator(Pooled):
    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace.for_evaluator(section))
        self.reads = ("input", "expected", "metadata", "output", "artifacts")

    def settings(self) -> dict[str, Any]:
        """What `inputs` and `env` name enters the key by its content."""
        return {k: v for k, v in super().settings().items() if k not in ("inputs", "env")}

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Judge]:
        from oloproof.worker.pool import Workers

        workers = Workers(self.section, self.workspace, runtime, as_object=True)

        async def judge(answer: Answer) -> Outcome:
            scope = answer.scope()
            # The id is not in the key, so the function must not be able to learn it.
            argument = {key: scope.get(key) for key in self.reads}
            return self.graded(await runtime.retrier.call(lambda: workers.call("", argument)))

        async with workers.running():
            yield judge
