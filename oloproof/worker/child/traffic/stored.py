"""Turns a reply into the form in which it is stored, and a stored one back into what was sent.

A body is stored decompressed, so that it can be read and masked. Its `marks` give, for the headers
and then for each piece, the milliseconds and the bytes that had come by then.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate
from time import perf_counter
from typing import Any

from oloproof.worker.child.traffic.bodies import decoded, encoded
from oloproof.worker.child.traffic.headers import Named, header


def pieces_of(body: bytes, marks: list[Any]) -> list[bytes]:
    return [body[start:end] for (_, start), (_, end) in zip(marks, marks[1:])]


def joined(pieces: list[bytes], marks: list[Any]) -> tuple[bytes, list[Any]]:
    """The body that these pieces make, and its marks, which keep the times of the given ones."""
    ends = accumulate(map(len, pieces), initial=0)
    return b"".join(pieces), [(due, end) for (due, _), end in zip(marks, ends)]


def decompressed(body: bytes, marks: list[Any], encoding: str) -> tuple[bytes, list[Any]] | None:
    pieces = decoded(pieces_of(body, marks), encoding)
    return None if pieces is None else joined(pieces, marks)


class Playback:
    """A stored reply, as the parent's ruling gives it, for a request that `started` just now."""

    def __init__(self, ruling: dict[str, Any], started: float) -> None:
        self.headers: Named = [(name, value) for name, value in ruling["headers"]]
        self._body: bytes = ruling["body"].encode(errors="surrogateescape")
        self._marks: list[Any] = ruling["marks"]
        self._started = started if ruling["paced"] else None

    def compress(self, is_wanted: bool) -> None:
        """Compress it as its headers say, if that `is_wanted`, and make the headers match."""
        headers, plain = self.headers, pieces_of(self._body, self._marks)
        encoding = header(headers, "content-encoding")
        if is_wanted and self._body and (pieces := encoded(plain, encoding)):
            self._body, self._marks = joined(pieces, self._marks)
        else:
            headers = [(name, value) for name, value in headers if name != "content-encoding"]
        length = str(len(self._body))
        self.headers = [(n, length if n == "content-length" else value) for n, value in headers]

    def delay(self, mark: int = 0) -> float:
        """The seconds until a mark is due. The first is that of the headers."""
        if self._started is None:
            return 0
        return max(0, self._started + float(self._marks[mark][0]) / 1000 - perf_counter())

    def pieces(self) -> Iterator[tuple[float, bytes, bool]]:
        """Each piece, with the seconds to wait before it and whether it is the last."""
        for mark, piece in enumerate(pieces_of(self._body, self._marks), 1):
            if piece:
                yield self.delay(mark), piece, self._marks[mark][1] >= len(self._body)
