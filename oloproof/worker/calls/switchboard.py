"""Answers one worker process's questions about its model calls."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import trio

from oloproof.core.calls import CUT_OFF, Patience, Reply, Request, Ruling
from oloproof.core.canonical import compact
from oloproof.core.posix import never_block
from oloproof.worker.calls.backlog import Backlog
from oloproof.worker.calls.observer import WITHDRAWN, Observer, Received, SentHeaders
from oloproof.worker.calls.tape import Tape
from oloproof.worker.pipes import close_pipe, write_some
from oloproof.worker.runtime import Runtime


@dataclass(slots=True)
class _Open:
    tape: Tape
    number: int
    request: Request
    body: str  # As it was sent.
    is_live: bool = False
    is_withdrawn: bool = False


class Switchboard:
    """Connects one worker's model calls to their tapes."""

    def __init__(
        self, observer: Observer, runtime: Runtime, backlog: Backlog, descriptor: int
    ) -> None:
        """`descriptor` is the pipe that takes the rulings. It is closed with the switchboard."""
        self._observer = observer
        self._nursery = runtime.nursery
        self._outside = runtime.outside
        self._backlog = backlog
        self._descriptor: int | None = descriptor
        self._unsent = bytearray()
        self._open: dict[int, _Open] = {}
        self._envelope = lru_cache(256)(_read_envelope)
        never_block(descriptor)

    def hear(self, message: dict[str, Any], tape: Tape | None, deadline: float) -> None:
        """If a running case made the call, the `tape` and the `deadline` are that case's."""
        number = message["call"]
        if "asks" in message:
            self._ask(number, message, tape or self._outside, deadline - trio.current_time())
        elif "got" in message:
            self._take_reply(number, message)
        elif "withdrawn" in message:
            self._withdraw(number, message["withdrawn"])
        elif owner := tape or (self._outside if message["id"] < 0 else None):
            owner.time_out(*message["late"])

    def close(self) -> None:
        """The process has ended, so no reply to its open calls will come."""
        self._backlog.catch_up()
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
        envelope, at_import, deadline_ms, is_async, blocks_loop = message["asks"]
        method, url, headers, gap_ms, total_ms = self._envelope(envelope)
        self._backlog.before_asking(body := message["body"])
        if (request := self._observer.request(method, url, headers, body)) is None:
            self._send(f"[{number},null]\n")
            return
        if at_import:
            request = request._replace(at_import=True)
        deadline_ms = min(deadline_ms, seconds * 1000)
        patience = Patience(gap_ms, total_ms, deadline_ms, is_async == 1, blocks_loop == 1)
        call = self._open[number] = _Open(tape, tape.open(request, patience), request, body)
        if (ruling := tape.ruling_now(call.number)) is None:
            self._nursery.start_soon(self._await_ruling, number, call)
        else:
            self._announce(number, call, ruling)

    async def _await_ruling(self, number: int, call: _Open) -> None:
        with self._backlog.suspended():
            self._announce(number, call, await call.tape.ruling(call.number))

    def _announce(self, number: int, call: _Open, ruling: Ruling) -> None:
        call.is_live = not (ruling.reply or ruling.refusal)
        if not call.is_live:
            del self._open[number]
        elif call.is_withdrawn:
            self._finish_unsent(number, call)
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
                self._finish_unsent(number, call)

    def _take_reply(self, number: int, message: dict[str, Any]) -> None:
        """Only a case's own chat reply can wait. Any other may matter to other calls or cases."""
        if (call := self._open.pop(number, None)) is None:
            return
        if message["got"][0] == 200 and call.request.is_chat and call.tape is not self._outside:
            self._backlog.add(call.body, partial(self._read_reply, call, message))
        else:
            self._backlog.catch_up()
            self._read_reply(call, message)

    def _read_reply(self, call: _Open, message: dict[str, Any]) -> None:
        status, headers, *rest = message["got"]
        received = Received(status, headers, message["body"], *rest)
        call.tape.finish(call.number, self._observer.reply(call.request, received))

    def _finish_unsent(self, number: int, call: _Open) -> None:
        del self._open[number]
        call.tape.finish(call.number, self._observer.reply(call.request, WITHDRAWN))


def _read_envelope(written: str) -> tuple[str, str, SentHeaders, float | None, float | None]:
    """A request's method, URL and headers, and its client's limits on a read and on the whole."""
    method, url, headers, gap_ms, total_ms = json.loads(written)
    return method, url, tuple(map(tuple, headers)), gap_ms, total_ms


def _as_sent(ruling: Ruling, position: int) -> str:
    if ruling.refusal:
        return compact({"refusal": ruling.refusal})
    if (reply := ruling.reply) is None:
        return f'{{"position":{position}}}'
    stored = {name: getattr(reply, name) for name in ("status", "headers", "body", "marks")}
    return compact(stored | {"paced": ruling.paced, "position": position})
