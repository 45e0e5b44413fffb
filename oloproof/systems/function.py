"""A Python function, sync or async."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from oloproof.core.records import Case, Outcome
from oloproof.systems.base import Call, System
from oloproof.worker.launch import Launch, launch_of
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.systems.simulated_user import Dialogue


class FunctionSystem(System):
    """A system that calls a Python function in a worker process."""

    runs_code = True

    @property
    def is_observed(self) -> bool:
        return True

    def launch(self) -> Launch:
        return launch_of(self.section, self.workspace, self.replay)

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Call]:
        from oloproof.worker.pool import Workers

        workers = Workers(self.section, self.workspace, runtime, self.replay)

        async def attempt(case: Case, dialogue: "Dialogue") -> Outcome:
            return dialogue.concluded(await workers.call(case.id, case.input, dialogue))

        def converse(case: Case, dialogue: "Dialogue") -> Awaitable[Outcome]:
            return runtime.retrier.call(partial(attempt, case, dialogue))

        async with workers.running():
            if self.user is None:
                yield lambda case: runtime.retrier.call(partial(workers.call, case.id, case.input))
            else:
                async with self.user.connect(runtime, converse, self.replay) as call:
                    yield call
