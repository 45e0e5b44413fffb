"""Answers one worker process's questions about its model calls."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import trio

from oloproof.core.calls import CUT_OFF, Patience, Reply, Request, Ruling
from oloproof.core.canonical import compact
from oloproof.core.posix import never_block
from oloproof.worker.calls.observer import WITHDRAWN, Observer, Received
from oloproof.worker.calls.tape import Tape
from oloproof.worker.pipes import close_pipe, write_some


@dataclass(slots=True)
class _Open:
    tape: Tape
    number: int
    request: Request
    is_live: bool = False
    is_withdrawn: bool = False


class Switchboard:
    """Connects one worker's model calls to their tapes."""

    def __init__(
        self, observer: Observer, nursery: trio.Nursery, outside: Tape, descriptor: int
    ) -> None:
        """`descriptor` is the pipe that takes the rulings. It is closed with the switchboard."""
        self._observer = observer
        self._nursery = nursery
        self._outside = outside
        self._descriptor: int | None = descriptor
        self._unsent = bytearray()
        self._open: dict[int, _Open] = {}
        never_block(descriptor)

    def hear(self, message: dict[str, Any], tape: Tape | None, seconds: float) -> None:
        """If a running case made the call, `tape` is that case's, and it has `seconds` left."""
        number = message["call"]
        if "asks" in message:
            self._ask(number, message, tape or self._outside, seconds)
        elif "got" in message:
            status, headers, *rest = message["got"]
            self._finish(number, Received(status, headers, message["body"], *rest))
        elif "withdrawn" in message:
            self._withdraw(number, message["withdrawn"])
        elif owner := tape or (self._outside if message["id"] < 0 else None):
            owner.time_out(*message["late"])

    def close(self) -> None:
        """The process has ended, so no reply to its open calls will come."""
        for number, call in [*self._open.items()]:
            if call.is_live:
                del self._open[number]
                call.tape.finish(call.number, Reply(WITHDRAWN.status, why_live=CUT_OFF))
            else:
                call.is_withdrawn = True
        if (descriptor := self._descriptor) is not None:
            self._descriptor = None
            close_pipe(descriptor)

    def _ask(self, number: int, message: dict[str, Any], tape: Tape, seconds: float) -> None:
        method, url, headers, at_import, gap_ms, total_ms, deadline_ms, *manner = message["asks"]
        if (request := self._observer.request(method, url, headers, message["body"])) is None:
            self._send(f"[{number},null]\n")
            return
        if at_import:
            request = request._replace(at_import=True)
        patience = Patience(gap_ms, total_ms, min(deadline_ms, seconds * 1000), *manner)
        call = self._open[number] = _Open(tape, tape.open(request, patience), request)
        if (ruling := tape.ruling_now(call.number)) is None:
            self._nursery.start_soon(self._await_ruling, number, call)
        else:
            self._announce(number, call, ruling)

    async def _await_ruling(self, number: int, call: _Open) -> None:
        self._announce(number, call, await call.tape.ruling(call.number))

    def _announce(self, number: int, call: _Open, ruling: Ruling) -> None:
        call.is_live = not (ruling.reply or ruling.refusal)
        if not call.is_live:
            del self._open[number]
        elif call.is_withdrawn:
            self._finish(number, WITHDRAWN)
        self._send(f"[{number},{_as_sent(ruling, call.number)}]\n")

    def _send(self, line: str) -> None:
        """Write at once. Only what does not fit in the pipe needs a task, which keeps the order."""
        is_flushing = bool(self._unsent)
        self._unsent += line.encode()
        if not is_flushing:
            self._send_some()
            if self._unsent:
                self._nursery.start_soon(self._flush)

    def _send_some(self) -> None:
        if self._descriptor is None:
            self._unsent.clear()
        else:
            write_some(self._descriptor, self._unsent)

    async def _flush(self) -> None:
        with suppress(trio.ClosedResourceError):
            while self._unsent and self._descriptor is not None:
                await trio.lowlevel.wait_writable(self._descriptor)
                self._send_some()

    def _withdraw(self, number: int, timeout: str) -> None:
        if call := self._open.get(number):
            if timeout:
                call.tape.time_out(call.number, timeout)
            call.is_withdrawn = True
            if call.is_live:
                self._finish(number, WITHDRAWN)

    def _finish(self, number: int, received: Received) -> None:
        if call := self._open.pop(number, None):
            call.tape.finish(call.number, self._observer.reply(call.request, received))


def _as_sent(ruling: Ruling, position: int) -> str:
    if ruling.refusal:
        return compact({"refusal": ruling.refusal})
    if (reply := ruling.reply) is None:
        return f'{{"position":{position}}}'
    stored = {name: getattr(reply, name) for name in ("status", "headers", "body", "marks")}
    return compact(stored | {"paced": ruling.paced, "position": position})
