"""Turns a reply into the form in which it is stored, and a stored one back into what was sent.

A body is stored decompressed, so that it can be read and masked. Its `marks` give, for the headers
and then for each piece, the milliseconds and the bytes that had come by then.
"""

from __future__ import annotations

from itertools import accumulate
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


def compressed(
    headers: Named, body: bytes, marks: list[Any], is_wanted: bool
) -> tuple[Named, bytes, list[Any]]:
    """A stored reply, compressed as its headers say if that `is_wanted`, with headers to match."""
    encoding = header(headers, "content-encoding")
    if is_wanted and body and (pieces := encoded(pieces_of(body, marks), encoding)):
        body, marks = joined(pieces, marks)
    else:
        headers = [(name, value) for name, value in headers if name != "content-encoding"]
    headers = [(n, str(len(body)) if n == "content-length" else value) for n, value in headers]
    return headers, body, marks
