"""Answers one worker process's questions about its model calls."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import trio

from oloproof.core.calls import Patience, Request, Ruling
from oloproof.core.canonical import compact
from oloproof.core.posix import never_block
from oloproof.worker.calls.observer import WITHDRAWN, Observer, Received
from oloproof.worker.calls.tape import Tape
from oloproof.worker.pipes import write_all


@dataclass(slots=True)
class _Open:
    tape: Tape
    number: int
    request: Request
    is_live: bool = False
    is_withdrawn: bool = False


class Switchboard:
    def __init__(
        self, observer: Observer, nursery: trio.Nursery, outside: Tape, descriptor: int
    ) -> None:
        """`descriptor` is the pipe that takes the rulings. It is closed with the switchboard."""
        self._observer = observer
        self._nursery = nursery
        self._outside = outside
        self._descriptor: int | None = descriptor
        self._writing = trio.Lock()
        self._open: dict[int, _Open] = {}
        never_block(descriptor)

    def hear(self, message: dict[str, Any], tape: Tape | None, seconds: float) -> None:
        """If a running case made the call, `tape` is that case's, and it has `seconds` left."""
        number = message["call"]
        if "asks" in message:
            if request := self._observer.request(*message["asks"]["request"]):
                request = request._replace(at_import=message["asks"]["at_import"])
                tape, patience = (
                    tape or self._outside,
                    Patience(*message["asks"]["patience"]),
                )
                patience = patience._replace(deadline_ms=min(patience.deadline_ms, seconds * 1000))
                self._open[number] = _Open(tape, tape.open(request, patience), request)
            self._nursery.start_soon(self._rule, number, self._open.get(number))
        elif "withdrawn" in message["got"]:
            self._withdraw(number)
        else:
            self._finish(number, Received(**message["got"]))

    def close(self) -> None:
        """The process has ended, so no reply to its open calls will come."""
        for number in [*self._open]:
            self._withdraw(number)
        if (descriptor := self._descriptor) is not None:
            self._descriptor = None
            trio.lowlevel.notify_closing(descriptor)
            os.close(descriptor)

    async def _rule(self, number: int, call: _Open | None) -> None:
        ruling = None if call is None else await call.tape.ruling(call.number)
        if call is not None and ruling is not None:
            call.is_live = not (ruling.reply or ruling.refusal)
            if not call.is_live:
                del self._open[number]
            elif call.is_withdrawn:
                self._finish(number, WITHDRAWN)
        line = f"{compact([number, ruling and _as_sent(ruling)])}\n".encode()
        try:
            self._writing.acquire_nowait()  # To wait would take a turn of the scheduler.
        except trio.WouldBlock:
            await self._writing.acquire()
        try:
            if self._descriptor is not None:
                with suppress(BrokenPipeError, trio.ClosedResourceError):
                    await write_all(self._descriptor, line)
        finally:
            self._writing.release()

    def _withdraw(self, number: int) -> None:
        if call := self._open.get(number):
            call.is_withdrawn = True
            if call.is_live:
                self._finish(number, WITHDRAWN)

    def _finish(self, number: int, received: Received) -> None:
        if call := self._open.pop(number, None):
            call.tape.finish(call.number, self._observer.reply(call.request, received))


def _as_sent(ruling: Ruling) -> dict[str, Any]:
    if ruling.refusal:
        return {"refusal": ruling.refusal}
    if (reply := ruling.reply) is None:
        return {}
    fields = ("status", "headers", "body", "marks")
    return {name: getattr(reply, name) for name in fields} | {"paced": ruling.paced}
