"""The append-only record of what this process has read."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from oloproof.core import file_state
from oloproof.core.posix import after_fork

# A file's times are coarse, so one that was written this recently may change without showing it.
_SETTLING_NS = 50_000_000
_HELPERS = ("pathlib", "os", "glob", "codecs", "gzip", "collections", "_collections_abc")


class ReadLog:
    """What this worker has read so far. New entries are sent with its next reply."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.root: str = settings["root"]
        self.repository: str = settings["repository"]
        self.original: str | None = settings["original"]  # Set if `repository` is a commit's copy.
        self.libraries: list[str] = settings["libraries"]
        self.ignored: list[str] = settings["ignored"]
        self._lock = threading.RLock()
        self._local = threading.local()
        self._forked = self._warned = False
        self._recorded: set[tuple[str, str, str]] = set()
        self._unsent: list[tuple[str, str, str]] = []
        self._signatures: dict[tuple[str, str], Any] = {}
        self._read: dict[str, str] = {}
        self._probed: dict[str, str] = {}
        self._written: set[str] = set()  # With the folders whose listings that changed.
        self._made: set[str] = set()
        after_fork(lambda: setattr(self, "_forked", True))

    @property
    def listening(self) -> bool:
        return not self._forked and not getattr(self._local, "quiet", False)

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """What this thread reads meanwhile is oloproof's doing, not the user's."""
        before = getattr(self._local, "quiet", False)
        self._local.quiet = True
        try:
            yield
        finally:
            self._local.quiet = before

    def name(self, path: str) -> str:
        inside = file_state.is_inside(path, [self.repository])
        return os.path.relpath(path, self.root) if inside else path

    def is_users(self, frame: FrameType | None) -> bool:
        """Whether user code made this call, directly or through the standard library's helpers."""
        while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _HELPERS:
            frame = frame.f_back
        file = frame.f_code.co_filename if frame else ""
        return os.path.isabs(file) and not file_state.is_inside(file, self.libraries)

    def in_copy(self, path: str) -> str | None:
        """The copy's counterpart of a path in the working tree. None for any other path."""
        if self.original is None or not file_state.is_inside(path, [self.original]):
            return None
        if file_state.is_inside(path, [*self.libraries, self.repository]):
            return None
        return self.repository + path[len(self.original) :]

    def redirect(self, path: str) -> str:
        """Git-ignored files are linked into the copy. Anything else would be today's version."""
        copied = self.in_copy(path)
        if copied is None:
            return path
        with self.quiet():
            if os.path.realpath(copied) == os.path.realpath(path):
                return copied
        self.add("escaped", self.name(copied))
        raise RuntimeError(
            f"it read {path} from the working tree, not from the copy that is being built. "
            "Reach it by a relative path, or from __file__."
        )

    def add(self, kind: str, name: str, digest: str = "") -> None:
        entry = (kind, name, digest)
        if self._forked:
            return
        with self._lock:
            if entry not in self._recorded:
                self._recorded.add(entry)
                self._unsent.append(entry)

    def read(self, kind: str, path: str, name: str) -> None:
        """Called before the read itself. The lock makes other readers wait for the entry."""
        with self._lock, self.quiet():
            if file_state.is_ignored(name, self.ignored):
                self.add(kind, name, file_state.UNTRACKED)
                return
            signature = file_state.signature(path)
            if kind == "database" or self._signatures.get((kind, path), ()) != signature:
                settled = signature is None or time.time_ns() - signature[0] > _SETTLING_NS
                self._signatures[kind, path] = signature if settled else ()
                self.add(kind, name, self._digest(kind, path, name))
            self._read[path] = name
            if path in self._written:
                self.add("written", name)

    def probe(self, path: str, name: str, asked: str) -> None:
        """Record what is at `path`. In a baseline, `asked` may be the working tree's own path."""
        with self._lock:
            if path in self._made:
                return  # The answer is this process's own doing.
            answer = file_state.of_probe(path, self.repository, self.original)
            if asked != path and answer != file_state.of_probe(asked, self.original or "", None):
                self.add("escaped", name)
            ignored = file_state.is_ignored(name, self.ignored)
            self.add("probe", name, file_state.UNTRACKED if ignored else answer)
            self._probed[path] = name

    def wrote(self, path: str) -> None:
        """A write matters only if the same path is read, or a new name enters a listed folder."""
        changed = [path] if os.path.lexists(path) else [path, os.path.dirname(path)]
        with self._lock:
            self._made.add(path)
            if path in self._probed:
                self.add("made", self._probed[path])
            for each in changed:
                self._written.add(each)
                if each in self._read:
                    self.add("written", self._read[each])

    def outside(self, path: str) -> None:
        """Note the first file that user code read from beyond the project, for a warning."""
        if not self._warned and path not in self._written and os.path.isfile(path):
            self._warned = True
            self.add("outside", path)

    def drain(self) -> list[tuple[str, str, str]]:
        with self._lock:
            entries, self._unsent = self._unsent, []
        return entries

    def _digest(self, kind: str, path: str, name: str) -> str:
        if kind in ("folder", "entries"):
            return file_state.of_folder(path, name, self.ignored, kind == "entries")
        return file_state.of_database(path) if kind == "database" else file_state.of_file(path)
