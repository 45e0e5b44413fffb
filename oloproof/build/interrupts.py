"""How a build is told to stop. The command line turns signals into calls to `fire`."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from oloproof.core.posix import ProcessGroups
from oloproof.errors import first_of

if TYPE_CHECKING:
    import trio

T = TypeVar("T")


class Interrupts:
    """Passes an interrupt to the running event loop, or raises it if there is none."""

    def __init__(self) -> None:
        self._listener: Callable[[str], None] | None = None

    def fire(self, cause: str) -> None:
        """Safe in a signal handler. Outside an event loop, it raises KeyboardInterrupt."""
        if self._listener is None:
            raise KeyboardInterrupt
        self._listener(cause)

    def run(
        self,
        main: Callable[["trio.Nursery", ProcessGroups], Awaitable[T]],
        interrupted: Callable[[str], None] | None = None,
    ) -> T:
        """Run `main` in an event loop, with a nursery for pipes, and end every child afterwards.

        An interrupt calls `interrupted` in that loop. Without one it raises KeyboardInterrupt.
        """
        import trio

        async def supervise(groups: ProcessGroups) -> T:
            async with trio.open_nursery() as pipes:
                # The pipes must stay open until the children have gone, whatever is cancelled.
                with trio.CancelScope() as work, self._relaying(interrupted or _cancelling(work)):
                    try:
                        return await main(pipes, groups)
                    finally:
                        pipes.cancel_scope.cancel()
            raise KeyboardInterrupt

        try:
            with closing(ProcessGroups()) as groups:
                return trio.run(supervise, groups)
        except BaseExceptionGroup as group:
            raise first_of(group) from None

    @contextmanager
    def _relaying(self, handle: Callable[[str], None]) -> Iterator[None]:
        import trio

        token = trio.lowlevel.current_trio_token()

        def relay(cause: str) -> None:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(handle, cause)

        self._listener = relay
        try:
            yield
        finally:
            self._listener = None


def _cancelling(scope: "trio.CancelScope") -> Callable[[str], None]:
    return lambda cause: scope.cancel()
