"""A Python function, sync or async."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from oloproof.systems.base import Call, System
from oloproof.worker.runtime import Runtime


class FunctionSystem(System):
    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Call]:
        from oloproof.worker.pool import Workers

        workers = Workers(self.section, self.workspace, runtime, as_object=False)
        async with workers.running():
            yield lambda case: runtime.retrier.call(partial(workers.call, case.id, case.input))
