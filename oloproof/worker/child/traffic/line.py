"""The worker's questions to its parent about model calls, and the parent's rulings on them."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from itertools import count
from typing import Any, Protocol

from oloproof.worker.child.traffic.envelope import Envelope

_ASKS = '"call":%d,"asks":[%s,%d,%f,%d,%d]'
_written = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_parse = json.JSONDecoder().raw_decode


class Send(Protocol):
    """Writes one message to the parent. `fields` is the inside of a JSON object."""

    def __call__(self, request_id: int, fields: str, body: bytes | None = None) -> None: ...


class Line:
    """The worker's channel for questions about model calls.

    Rulings have a pipe and a thread of their own, since a caller may block the event loop.
    """

    def __init__(self, send: Send, rulings_fd: int) -> None:
        self._send = send
        self._rulings_fd = rulings_fd
        self._numbers = count()
        self._waiting: dict[int, Callable[[Any], None]] = {}
        self._starting = threading.Lock()

    def ask(
        self,
        request_id: int,
        envelope: Envelope,
        call: tuple[bool, float, bool, bool],
        body: bytes,
        deliver: Callable[[Any], None],
    ) -> int:
        """Gives the call's number. `deliver` gets the ruling later, on another thread.

        `call` is `at_import`, and then the last three fields of the parent's `Patience`.
        """
        if self._starting.acquire(blocking=False):
            threading.Thread(target=self._read, daemon=True).start()
        number = next(self._numbers)
        self._waiting[number] = deliver
        self._send(request_id, _ASKS % (number, envelope.written, *call), body)
        return number

    def report(self, request_id: int, number: int, reply: list[Any], body: bytes) -> None:
        self._send(request_id, f'"call":{number},"got":{_written(reply)}', body)

    def report_late(self, request_id: int, number: int, position: int, cause: str) -> None:
        """`position` is the one that the call's ruling gave."""
        self._send(request_id, f'"call":{number},"late":{_written([position, cause])}')

    def withdraw(self, request_id: int, number: int, cause: str) -> None:
        """The caller was cancelled before its ruling came. A timeout has a `cause`."""
        self._send(request_id, f'"call":{number},"withdrawn":{_written(cause)}')

    def _read(self) -> None:
        for line in os.fdopen(self._rulings_fd, "rb", closefd=False):
            number, ruling = _parse(line.decode())[0]
            self._waiting.pop(number)(ruling)
