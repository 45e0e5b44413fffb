"""Bodies of requests and replies, in the forms that HTTP libraries give and take."""

from __future__ import annotations

import io
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

_COMPRESSIONS = ("gzip", "deflate", "br", "zstd", "compress")  # Clients ignore any other name.
_GZIP_OR_ZLIB = 47
_WINDOW_BITS = {"gzip": 31, "deflate": 15}
_PACKERS = {
    "br": ("brotli", "brotlicffi"),
    "zstd": ("zstandard", "compression.zstd", "backports.zstd"),
}


def as_bytes(body: Any) -> bytes:
    """A request's body. A file or an iterator is used up, so send these bytes in its place."""
    if isinstance(body, str):
        return body.encode(errors="surrogateescape")
    if body is None or isinstance(body, bytes):
        return body or b""
    if hasattr(body, "read"):
        return as_bytes(body.read())
    try:
        return bytes(memoryview(body))
    except TypeError:
        return b"".join(map(as_bytes, body))


def is_used_up(body: Any) -> bool:
    """Whether `as_bytes` may have left nothing for the library to send."""
    return not (body is None or isinstance(body, (str, bytes)))


def is_stream(content_type: str) -> bool:
    """Whether a reply's body comes well after its headers, and so needs an open connection."""
    return "event-stream" in content_type


def decoded(pieces: list[bytes], encoding: str) -> list[bytes] | None:
    """What each piece of a compressed body holds. None if that cannot be known for all of it."""
    if not any(name in encoding for name in _COMPRESSIONS):
        return pieces
    try:
        decoder = _decoder(encoding)
        found = [*map(decoder.process if encoding == "br" else decoder.decompress, pieces)]
    except Exception:
        return None
    is_left_over = bool(getattr(decoder, "unused_data", None))
    return None if "," in encoding or is_left_over else found


def encoded(pieces: list[bytes], encoding: str) -> list[bytes] | None:
    """Compress a body, so that each piece can be read as soon as it comes.

    Brotli and Zstandard come whole, in the last piece. None if the application lacks the library.
    """
    if encoding not in _WINDOW_BITS:
        for module in filter(None, map(sys.modules.get, _PACKERS.get(encoding, ()))):
            return [*(b"" for _ in pieces[1:]), module.compress(b"".join(pieces))]
        return None
    packer = zlib.compressobj(1, wbits=_WINDOW_BITS[encoding])
    packed = [packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in pieces]
    return [*packed[:-1], b"".join(packed[-1:]) + packer.flush()]


def _decoder(encoding: str) -> Any:
    """A library asks for Brotli or Zstandard only if it has imported them."""
    modules = sys.modules
    if encoding == "br":
        return (modules.get("brotli") or modules["brotlicffi"]).Decompressor()
    if encoding == "zstd" and "zstandard" in modules:
        return modules["zstandard"].ZstdDecompressor().decompressobj()
    if encoding == "zstd":
        zstd = modules.get("compression.zstd") or modules["backports.zstd"]
        return zstd.ZstdDecompressor()
    return zlib.decompressobj(_GZIP_OR_ZLIB)


class Pieces(io.RawIOBase):
    """A file that reads from an iterator, and never waits to fill a buffer."""

    def __init__(self, pieces: Iterator[bytes], on_close: Callable[[], None]) -> None:
        self._pieces = pieces
        self._on_close = on_close
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._pieces), b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._on_close()
