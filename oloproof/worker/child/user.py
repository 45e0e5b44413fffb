"""The simulated user, as the system sees it. Each turn is a request back up the pipe."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from time import perf_counter
from typing import Any

from oloproof.worker.child.convert import to_json


class RemoteUser:
    """The simulated user's stand-in inside a worker.

    `send` takes a request's fields and gives its future; `wait` is told before it blocks.
    """

    def __init__(
        self, send: Callable[[str], Future[Any]], wait: Callable[[Future[Any]], None]
    ) -> None:
        self._send = send
        self._wait = wait
        self._opened = self._ended = False
        self.waited = 0.0  # Seconds, which are not the system's.

    def opening(self) -> str:
        return str(self._ask(self._open()))

    def reply(self, answer: Any) -> str | None:
        return None if self._ended else self._ask(self._answer(answer))

    async def aopening(self) -> str:
        return str(await self._ask_async(self._open()))

    async def areply(self, answer: Any) -> str | None:
        return None if self._ended else await self._ask_async(self._answer(answer))

    def _open(self) -> str:
        if self._opened:
            raise RuntimeError("opening() was already called; go on with reply(answer).")
        self._opened = True
        return '"ask":"opening"'

    def _answer(self, answer: Any) -> str:
        if not self._opened:
            raise RuntimeError("call opening() first, for the message that reply(answer) answers.")
        return f'"ask":"reply","answer":{to_json(answer, "the answer")}'

    def _ask(self, fields: str) -> str | None:
        started, future = perf_counter(), self._send(fields)
        self._wait(future)
        return self._heard(future.result(), started)

    async def _ask_async(self, fields: str) -> str | None:
        import asyncio

        started = perf_counter()
        return self._heard(await asyncio.wrap_future(self._send(fields)), started)

    def _heard(self, response: dict[str, Any], started: float) -> str | None:
        self.waited += perf_counter() - started
        said: str | None = response["said"]
        self._ended = said is None
        if response["failed"]:
            raise RuntimeError("the simulated user failed, so this case is missing")
        return said
