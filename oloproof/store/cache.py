"""The action cache. Whatever goes wrong with it is a miss, and costs only time."""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import diskcache
from diskcache.core import MODE_RAW

from oloproof.core.canonical import compact, digest, digest_bytes
from oloproof.core.package import own_digest, own_stamp

T = TypeVar("T")

_SEAL = len(digest_bytes(b""))


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """A cache may be restored from elsewhere, so it never unpickles or follows a file name."""

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes | None:
        return value if mode == MODE_RAW and isinstance(value, bytes) else None

    def remove(self, file_path: str) -> None:
        pass


class ActionCache:
    """Remembers what is slow to work out.

    JSON values under JSON keys. Each value is sealed with a digest of itself and its key.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cache: Any = None
        try:
            self._open()
        except Exception:
            self._discard()
            with suppress(Exception):
                self._open()

    def get(self, key: Any) -> Any:
        return self._read(digest([self._build, key]))

    def put(self, entries: Iterable[tuple[Any, Any]]) -> None:
        build = self._build
        self._write((digest([build, key]), value) for key, value in entries)

    def remember(self, key: Any, compute: Callable[[], Any]) -> Any:
        """`compute()` as it comes back from JSON. `key` must name all that it depends on."""
        if (found := self.get(key)) is not None:
            return found[0]
        value = compute()
        self.put([(key, [value])])
        return json.loads(compact(value))

    def clear(self) -> None:
        self._discard()

    def close(self) -> None:
        if self._cache is not None:
            self._cache.close()
            self._cache = None

    @cached_property
    def _build(self) -> str:
        """The digest of oloproof's own files, which are read again only if they were touched."""
        if (found := self._read(own_stamp())) is None:
            self._write([(own_stamp(), found := own_digest())])
        return str(found)

    def _read(self, name: str) -> Any:
        if self._cache is None:
            return None
        try:
            stored = self._cache.get(name) or b""
        except Exception:
            self._discard()
            return None
        body = stored[_SEAL:]
        return json.loads(body) if stored == _sealed(name, body) else None

    def _write(self, entries: Iterable[tuple[str, Any]]) -> None:
        if self._cache is None:
            return
        try:
            with self._cache.transact():
                for name, value in entries:
                    self._cache.set(name, _sealed(name, compact(value).encode()))
        except diskcache.Timeout:
            pass
        except Exception:
            self._discard()

    def _open(self) -> None:
        self._cache = diskcache.Cache(
            self._folder, timeout=1, disk=_BytesOnly, sqlite_mmap_size=0, sqlite_synchronous=0
        )

    def _discard(self) -> None:
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            self._folder.unlink()


def _sealed(name: str, body: bytes) -> bytes:
    return digest_bytes(name.encode() + body).encode() + body
