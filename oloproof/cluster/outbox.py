"""Calls that wait to go out, gathered into batches."""

import math
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import trio

from oloproof.cluster.orders import Report
from oloproof.core.records import Outcome
from oloproof.providers.retry import Pacer

_TARGET_SECONDS = 0.25  # Dask's cost for a task is small beside this, and so is a lost batch.


@dataclass(slots=True)
class _Waiting:
    argument: Any
    ended: trio.Event = field(default_factory=trio.Event)
    outcome: Outcome | None = None


class Outbox:
    """Gathers calls into batches and sends them.

    A worker makes a batch's calls in turn, so batches in flight are calls in flight.
    """

    def __init__(
        self,
        send: Callable[[list[Any]], Awaitable[Report | None]],
        pacer: Pacer,
        largest: int,
        halting: Callable[[], bool],
    ) -> None:
        self._send = send
        self._pacer = pacer
        self._largest = largest
        self._halting = halting
        self._size = 1
        self._queue: deque[_Waiting] = deque()
        self._posted = trio.lowlevel.ParkingLot()

    async def call(self, argument: Any) -> Outcome | None:
        self._queue.append(waiting := _Waiting(argument))
        self._posted.unpark()
        await waiting.ended.wait()
        return waiting.outcome

    async def keep_sending(self) -> None:
        async with trio.open_nursery() as batches:
            while True:
                while not self._queue:
                    await self._posted.park()
                await self._pacer.wait()
                if self._halting():
                    while self._queue:
                        self._queue.popleft().ended.set()
                    continue
                size = min(self._size, math.ceil(len(self._queue) / self._pacer.free))
                self._pacer.begin()
                batches.start_soon(self._deliver, [self._queue.popleft() for _ in range(size)])

    async def _deliver(self, batch: list[_Waiting]) -> None:
        try:
            report = await self._send([waiting.argument for waiting in batch])
        finally:
            self._pacer.end(None)
        outcomes = report.outcomes if report else ()
        for waiting, outcome in zip(batch, outcomes, strict=False):
            waiting.outcome = outcome
            waiting.ended.set()
        self._queue.extendleft(reversed(batch[len(outcomes) :]))
        self._posted.unpark()
        if report and outcomes:
            fitting = int(_TARGET_SECONDS * len(outcomes) / max(report.seconds, 1e-6))
            self._size = max(1, min(fitting, 2 * self._size, self._largest))
