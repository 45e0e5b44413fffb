"""Starts the system's worker early, so that it imports the application while trio is imported."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, closing, contextmanager

from oloproof.build.backend import Backend, Call
from oloproof.core.posix import ProcessGroups
from oloproof.plan.plan import Plan
from oloproof.plan.targets import PlannedStep
from oloproof.worker.launch import Child
from oloproof.worker.runtime import Runtime


class LocalBackend(Backend):
    """Makes a build's calls on this machine, and starts the system's worker in advance."""

    def __init__(self) -> None:
        self._started: dict[PlannedStep, Child] = {}

    @contextmanager
    def anticipating(self, steps: Sequence[PlannedStep]) -> Iterator[None]:
        with closing(ProcessGroups()) as groups:
            try:
                for step in steps:
                    if launch := step.action.launch():
                        self._started[step] = launch.start_importing(groups)
                yield
            finally:
                while self._started:
                    self._started.popitem()[1].discard()

    def connect(
        self, step: PlannedStep, plan: Plan, runtime: Runtime
    ) -> AbstractAsyncContextManager[Call]:
        started = runtime._replace(take_started=lambda: self._started.pop(step, None))
        return super().connect(step, plan, started)
