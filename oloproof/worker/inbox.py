"""Reads the messages that a worker process writes to its parent."""

import json
from collections.abc import Iterator
from typing import Any

from oloproof.core.calls import from_bytes

Message = dict[str, Any]

_parse = json.JSONDecoder().raw_decode


class Inbox:
    """Cuts a worker's bytes into messages, each of which is a line of JSON.

    A message about a model call ends in a zero byte instead, and is followed by `size` bytes of
    HTTP body. A long prompt is then never escaped as JSON and parsed back.
    """

    def __init__(self) -> None:
        self._rest = bytearray()
        self._awaits_body: Message | None = None

    def feed(self, data: bytes) -> Iterator[Message]:
        """The messages that this data completes. One that has a `size` is given its `body`."""
        rest, searched = self._rest, len(self._rest)
        rest += data
        while True:
            if (message := self._awaits_body) is not None:
                if len(rest) < (size := message["size"]):
                    return
                message["body"], self._awaits_body, searched = from_bytes(rest[:size]), None, 0
                del rest[:size]
                yield message
            zero = rest.find(0, searched)
            if (end := zero if zero >= 0 else rest.rfind(b"\n", searched)) < 0:
                return
            lines = rest[:end].decode().replace("\n", ",")
            del rest[: end + 1]
            messages, searched = _parse(f"[{lines}]")[0], 0
            if zero >= 0:
                self._awaits_body = messages.pop()
            yield from messages
