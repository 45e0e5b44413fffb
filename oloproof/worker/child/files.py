"""An audit hook that tells the trace about files, folders, databases and subprocesses."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from oloproof.core.posix import ACCESS_MODE
from oloproof.worker.child.fingerprints import UNLISTED, is_inside
from oloproof.worker.child.trace import Trace

# These list every import folder, and so would make any new file in the project an input.
_IMPORT_MACHINERY = (
    "importlib._bootstrap",
    "_frozen_importlib",
    "importlib.metadata",
    "importlib_metadata",
    "pkg_resources",
)
# These read source only to quote it in a message.
_QUOTERS = ("traceback", "warnings", "_py_warnings")
_SOURCE_READERS = ("tokenize", "linecache")
_MACHINE_FOLDERS = ("/dev", "/proc", "/sys", "/etc", "/run", "/usr")


class FileWatcher:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.folders = [trace.repository]
        self._handlers: dict[str, Callable[[tuple[Any, ...], FrameType | None], None]] = {
            "open": self._opened,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "sqlite3.connect": self._connected,
            "import": self._loaded_extension,
            "os.mkdir": lambda arguments, _: self._wrote(_located(arguments[0], arguments[2])),
            "os.remove": lambda arguments, _: self._removed(_located(*arguments)),
            "os.rmdir": lambda arguments, _: self._removed(_located(*arguments)),
            "os.rename": self._renamed,
            "subprocess.Popen": self._spawned,
            "os.posix_spawn": self._spawned,
            "os.system": self._spawned,
            "os.fork": self._spawned,
        }

    def install(self) -> None:
        handlers, trace = self._handlers, self._trace

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers and trace.listening:
                handlers[event](arguments, sys._getframe().f_back)

        sys.addaudithook(hook)

    def _opened(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        raw, _, flags = arguments
        access = flags & ACCESS_MODE
        fresh = flags & (os.O_TRUNC | os.O_EXCL)
        if access != os.O_WRONLY and not fresh and not _quoting(frame):
            self._read("file", raw, frame)
        if access != os.O_RDONLY or flags & os.O_CREAT:
            self._wrote(raw)

    def _listed(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not _module(frame).startswith(_IMPORT_MACHINERY):
            self._read("folder", "." if arguments[0] is None else arguments[0], frame)

    def _connected(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        location, options = _text(arguments[0]), ""
        if location.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            url = urlsplit(location)
            location, options = unquote(url.path), url.query
        if location and location != ":memory:" and "mode=memory" not in options:
            # SQLite's own writes raise no event, so an open that could write is told apart.
            name = self._read("database", location, frame)
            if name and "mode=ro" not in options:
                self._trace.add("writable", name)

    def _loaded_extension(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if arguments[1]:
            self._read("file", arguments[1], frame)

    def _renamed(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        self._removed(_located(arguments[0], arguments[2]))
        self._wrote(_located(arguments[1], arguments[3]))

    def _spawned(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        # The standard library runs `uname` and `ldconfig` for itself.
        while _module(frame) == "subprocess":
            frame = frame.f_back if frame else None
        if _module(frame) not in ("platform", "ctypes.util", "uuid"):
            self._trace.add("subprocess", "")

    def _read(self, kind: str, raw: Any, frame: FrameType | None) -> str | None:
        trace, written = self._trace, _text(raw)
        path = _absolute(written)
        if not path or is_inside(path, trace.libraries):
            return None
        path = trace.redirect(path)
        if is_inside(path, self.folders):
            name = trace.name(path)
        elif not os.path.isabs(written) or is_inside(written, [trace.root]):
            name = os.path.relpath(path, trace.root)  # Reached from the project, by `..`.
        else:
            if trace.is_users(frame) and not is_inside(path, _MACHINE_FOLDERS):
                trace.outside(path)
            return None
        if UNLISTED.intersection(name.split("/")):
            return None
        trace.read(kind, path, name)
        return name

    def _wrote(self, raw: Any) -> None:
        if path := _absolute(_text(raw)):
            self._trace.wrote(path)

    def _removed(self, raw: Any) -> None:
        if path := _absolute(_text(raw)):
            self._trace.wrote(path)
            self._trace.wrote(os.path.dirname(path))


def _located(path: Any, folder_descriptor: Any) -> Any:
    """A name under an open folder, as rmtree gives it, says nothing about the working folder."""
    return path if folder_descriptor in (None, -1) else ""


def _text(raw: Any) -> str:
    text = os.fsdecode(raw) if isinstance(raw, (str, bytes, os.PathLike)) else ""
    return "" if "\0" in text else text


def _absolute(path: str) -> str:
    try:
        return os.path.abspath(path) if path else ""
    except OSError:  # The working folder has been deleted.
        return ""


def _module(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "")) if frame else ""


def _quoting(frame: FrameType | None) -> bool:
    while _module(frame) in _SOURCE_READERS:
        frame = frame.f_back if frame else None
    return _module(frame) in _QUOTERS
