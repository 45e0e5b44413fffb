"""What a running action needs of the build that keeps its model calls."""

from contextvars import ContextVar
from typing import Protocol

from oloproof.core.calls import Patience, Reply, Request, Ruling


class Tape(Protocol):
    """The model calls of one target, or those that a step makes outside any case."""

    replicate: int

    @property
    def position(self) -> int:
        """The number that its next call will get."""

    def open(self, request: Request, patience: Patience) -> int:
        """Number a call. This is not async, so that equal requests keep their order."""

    def ruling_now(self, number: int) -> Ruling | None:
        """The ruling on a call, or None if that needs a wait, for which `ruling` is used."""

    async def ruling(self, number: int) -> Ruling: ...

    def finish(self, number: int, reply: Reply) -> None:
        """Take the reply to a call that was made live."""

    def time_out(self, number: int, cause: str) -> None:
        """The caller's own time limit ended a replay, or ran out before a live reply came."""

    def rewind(self, position: int) -> None:
        """Forget the calls from here on, since their attempt is being repeated."""

    def reject(self, position: int, by_user: bool = True) -> None:
        """Never replay the simulated user's, or else the judge's, unusable calls from here on."""


CURRENT_TAPE: ContextVar[Tape] = ContextVar("tape")
"""The tape of the target that this task is building."""


class Unrecorded:
    """A tape that keeps nothing, for code whose calls must always be live."""

    replicate = 1
    position = 0

    def __init__(self, refusal: str = "") -> None:
        self._refusal = refusal

    def open(self, request: Request, patience: Patience) -> int:
        return 0

    def ruling_now(self, number: int) -> Ruling:
        return Ruling(refusal=self._refusal)

    async def ruling(self, number: int) -> Ruling:
        return self.ruling_now(number)

    def finish(self, number: int, reply: Reply) -> None:
        pass

    def time_out(self, number: int, cause: str) -> None:
        pass

    def rewind(self, position: int) -> None:
        pass

    def reject(self, position: int, by_user: bool = True) -> None:
        pass
