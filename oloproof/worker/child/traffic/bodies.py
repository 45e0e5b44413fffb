"""Bodies of requests and replies, in the forms that HTTP libraries give and take."""

from __future__ import annotations

import io
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

_GZIP_OR_ZLIB = 47


def as_bytes(body: Any) -> bytes | None:
    """None for a file or a generator, which cannot be read without using it up."""
    if isinstance(body, str):
        return body.encode(errors="surrogateescape")
    return bytes(body or b"") if body is None or isinstance(body, (bytes, bytearray)) else None


def decoded(body: bytes, encoding: str) -> bytes:
    """Empty if it cannot be decoded. A library asks for Brotli or Zstandard only if it has them."""
    modules, encoding = sys.modules, encoding.strip().lower()
    try:
        if encoding == "br":
            brotli = (modules.get("brotli") or modules["brotlicffi"]).Decompressor()
            return bytes(brotli.process(body))
        if encoding == "zstd" and "zstandard" in modules:
            return bytes(modules["zstandard"].ZstdDecompressor().decompressobj().decompress(body))
        if encoding == "zstd":
            zstd = modules.get("compression.zstd") or modules["backports.zstd"]
            return bytes(zstd.ZstdDecompressor().decompress(body))
        return (
            body if encoding == "identity" else zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body)
        )
    except Exception:
        return b""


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
