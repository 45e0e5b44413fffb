"""The coordinator's side of the workers' tapes: it applies their messages to the real ones."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import trio

from oloproof.cluster.orders import TapeMessage, Ticket
from oloproof.core.calls import Ruling
from oloproof.worker.calls.tape import Tape

_ENDED = Ruling(refusal="its case has ended")


@dataclass(slots=True)
class _Lent:
    tape: Tape
    is_targets: bool
    numbers: dict[tuple[str, int], int] = field(default_factory=dict)  # By worker and its number.


class TapeDesk:
    """Receives the workers' messages about model calls."""

    def __init__(
        self, nursery: trio.Nursery, answer: Callable[[str, int, Any], Awaitable[None]]
    ) -> None:
        """`answer` takes a worker, its question's number and the answer."""
        self._nursery = nursery
        self._answer = answer
        self._tickets = count()
        self._lent: dict[int, _Lent] = {}

    @contextmanager
    def lending(self, tape: Tape, is_targets: bool) -> Iterator[Ticket]:
        self._lent[number := next(self._tickets)] = _Lent(tape, is_targets)
        try:
            yield Ticket(number, tape.replicate)
        finally:
            del self._lent[number]

    def hear(self, worker: str, message: TapeMessage) -> None:
        ticket, verb, number, arguments, question = message
        lent = self._lent.get(ticket)
        if question:
            self._nursery.start_soon(self._reply, worker, message, lent)
        elif lent is not None and verb == "open":
            if number == 0 and lent.is_targets and lent.tape.position:
                lent.tape.rewind(0)  # Another worker began this target, and was lost.
            lent.numbers[worker, number] = lent.tape.open(*arguments)
        elif lent is not None and (worker, number) in lent.numbers:
            getattr(lent.tape, verb)(lent.numbers[worker, number], *arguments)

    async def _reply(self, worker: str, message: TapeMessage, lent: _Lent | None) -> None:
        ruling = _ENDED
        if lent is not None and message.verb == "ruling":
            ruling = await lent.tape.ruling(lent.numbers[worker, message.number])
        await self._answer(worker, message.question, ruling)
