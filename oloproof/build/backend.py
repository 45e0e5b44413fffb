"""Where a build's calls are made: on this machine, unless a subclass sends them elsewhere."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Protocol

from oloproof.build.stops import Stop
from oloproof.core.records import Outcome
from oloproof.plan.plan import Plan
from oloproof.plan.targets import PlannedStep
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    import trio

Call = Callable[[Any], Awaitable[Outcome | None]]
"""Takes a case or an answer. Gives None if the build stopped before the call was made."""


class Brakes(Protocol):
    """What a backend needs in order to stop a build, or to learn that it is stopping."""

    def halting(self) -> bool:
        """Whether no more calls may start."""

    def grace(self) -> float:
        """The seconds that are left for the calls in flight."""

    def halt(self, stop: Stop) -> None: ...


class Backend:
    """Starts a build's actions, and makes their calls on this machine."""

    def callers(self, concurrency: int) -> int:
        """How many tasks must be calling to keep `concurrency` calls in flight."""
        return concurrency

    def anticipating(self, steps: Sequence[PlannedStep]) -> AbstractContextManager[None]:
        """Around a build in which these steps are sure to be connected, and may start at once."""
        return nullcontext()

    def open(self, brakes: Brakes, nursery: "trio.Nursery") -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def connect(
        self, step: PlannedStep, plan: Plan, runtime: Runtime
    ) -> AbstractAsyncContextManager[Call]:
        """`plan` is the one whose prepare steps this step uses."""
        return step.action.connect(runtime)
