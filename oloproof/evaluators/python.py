"""A user's function, run in a worker process of its own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from oloproof.config.document import Section
from oloproof.config.workspace import Workspace
from oloproof.core.records import Failure, Outcome
from oloproof.evaluators.base import Judge
from oloproof.evaluators.source_reads import observed_names_read_by, verdicts_read_by
from oloproof.evaluators.user_code import ALWAYS_READ, CodeEvaluator
from oloproof.graph.actions import Answer
from oloproof.worker.launch import Launch, launch_of
from oloproof.worker.runtime import Runtime

_ASSERTION = "AssertionError"


class PythonEvaluator(CodeEvaluator):
    """The `python` evaluator."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self.reads = (*ALWAYS_READ, *observed_names_read_by(section, self.workspace))

    @property
    def is_observed(self) -> bool:
        return True

    def verdicts_read(self) -> tuple[str, ...]:
        return verdicts_read_by(self.section, self.workspace)

    def launch(self) -> Launch:
        return launch_of(self.section, self.workspace, self.replay, as_object=True)

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Judge]:
        from oloproof.worker.pool import Workers

        if self.workspace.environ.get("PYTHONOPTIMIZE", "0") not in ("", "0"):
            message = "PYTHONOPTIMIZE is set, under which a failing `assert` would pass"
            raise self.section.error("callable", message, "Unset that variable.")
        workers = Workers(self.section, self.workspace, runtime, self.replay, as_object=True)

        async def judge(answer: Answer) -> Outcome:
            chosen = self.chosen_for(answer)
            argument = chosen.argument(answer)
            outcome = await runtime.retrier.call(lambda: workers.call("", argument))
            failure = outcome.failure
            if failure and failure.group.startswith(f"{_ASSERTION} ") and not failure.is_outage:
                lowest = False if chosen.range is None else chosen.range[0]
                outcome = outcome._replace(value=[lowest, _reason(failure)], failure=None)
            return chosen.verdict_in(outcome)

        async with workers.running():
            yield judge


def _reason(failure: Failure) -> str:
    """A failed assertion's message, or else its line of source."""
    lines = [line.strip() for line in failure.detail.splitlines()]
    source = next((line for line in reversed(lines) if line.startswith("assert")), "an assertion")
    return failure.cause.removeprefix(_ASSERTION).removeprefix(": ") or f"{source} failed"
