"""Tapes on a worker. Each passes its calls to the real tape, which is on the coordinator."""

from collections.abc import Callable
from itertools import count
from typing import Any

import trio

from oloproof.cluster.orders import TapeMessage
from oloproof.core.calls import Patience, Reply, Request, Ruling


class Uplink:
    """One worker's messages about model calls, which reach the coordinator in order."""

    def __init__(self, send: Callable[[TapeMessage], None]) -> None:
        self.send = send
        self._questions = count(1)
        self._waiting: dict[int, trio.MemorySendChannel[Any]] = {}

    async def ask(self, message: TapeMessage) -> Any:
        question = next(self._questions)
        self._waiting[question], answers = trio.open_memory_channel[Any](1)
        self.send(message._replace(question=question))
        try:
            return await answers.receive()
        finally:
            del self._waiting[question]

    def answer(self, question: int, answer: Any) -> None:
        if waiting := self._waiting.get(question):
            waiting.send_nowait(answer)


class RemoteTape:
    """A worker's stand-in for a tape that is on the coordinator."""

    def __init__(self, uplink: Uplink, ticket: int, replicate: int = 1) -> None:
        self._uplink = uplink
        self._ticket = ticket
        self.replicate = replicate
        self.position = 0

    def open(self, request: Request, patience: Patience) -> int:
        self._tell("open", self.position, request, patience)
        self.position += 1
        return self.position - 1

    def ruling_now(self, number: int) -> None:
        return None

    async def ruling(self, number: int) -> Ruling:
        ruling: Ruling = await self._uplink.ask(TapeMessage(self._ticket, "ruling", number))
        return ruling

    def finish(self, number: int, reply: Reply) -> None:
        self._tell("finish", number, reply)

    def time_out(self, number: int, cause: str) -> None:
        self._tell("time_out", number, cause)

    def rewind(self, position: int) -> None:
        self._tell("rewind", position)

    def reject(self, position: int, by_user: bool = True) -> None:
        self._tell("reject", position, by_user)

    async def flush(self) -> None:
        """Wait until the coordinator has heard all, so that no outcome gets there first."""
        await self._uplink.ask(TapeMessage(self._ticket, "flush", 0))

    def _tell(self, verb: str, number: int, *arguments: Any) -> None:
        self._uplink.send(TapeMessage(self._ticket, verb, number, arguments))
