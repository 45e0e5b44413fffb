"""An audit hook that tells the log about files, folders, databases and subprocesses."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from oloproof.core.file_state import UNLISTED, is_inside
from oloproof.core.posix import ACCESS_MODE
from oloproof.worker.child import callers
from oloproof.worker.child.read_log import ReadLog

INTO_THE_ENVIRONMENT = "loaded"
_MACHINE_FOLDERS = ("/dev", "/proc", "/sys", "/etc", "/run", "/usr")


class FileWatcher:
    """Records the files that user code reads and writes."""

    def __init__(self, log: ReadLog, env_file: str, withheld: list[str]) -> None:
        """On a cluster, `withheld` are the paths that stayed on the coordinator."""
        self._log = log
        self._env_file = env_file
        self._withheld = withheld
        self._links_out: dict[str, str] = {}  # The project's links that leave it, by their targets.
        self.folders = [log.repository]
        self._handlers: dict[str, Callable[[tuple[Any, ...], FrameType | None], None]] = {
            "open": self._opened,
            "os.listdir": partial(self._listed, "folder"),
            "os.scandir": partial(self._listed, "entries"),
            "sqlite3.connect": self._connected,
            "import": self._loaded_extension,
            "ctypes.dlopen": self._loaded_library,
            "os.symlink": lambda arguments, _: self._wrote(_located(*arguments[1:])),
            "os.mkdir": lambda arguments, _: self._wrote(_located(arguments[0], arguments[2])),
            "os.remove": lambda arguments, _: self._removed(_located(*arguments)),
            "os.rmdir": lambda arguments, _: self._removed(_located(*arguments)),
            "os.rename": self._renamed,
            "subprocess.Popen": self._spawned,
            "os.posix_spawn": self._spawned,
            "os.system": self._spawned,
            "os.fork": self._spawned,
        }

    def also_watch(
        self, event: str, handler: Callable[[tuple[Any, ...], FrameType | None], None]
    ) -> None:
        """Share this hook, since every hook slows every audit event."""
        self._handlers[event] = handler

    def install(self) -> None:
        handlers, log = self._handlers, self._log

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers and log.listening:
                with log.quiet():
                    handlers[event](arguments, sys._getframe().f_back)

        sys.addaudithook(hook)

    def probed(self, raw: Any, frame: FrameType | None) -> None:
        """Code is about to ask whether a path exists, or what it is."""
        log, written = self._log, _text(raw)
        path = _absolute(written)
        if not path or is_inside(path, log.libraries):
            return
        if is_inside(path, self._withheld):
            # It would quietly be absent here, and the code would not do what it does locally.
            purpose = INTO_THE_ENVIRONMENT if callers.is_loading_variables(frame) else ""
            log.add("withheld", log.name(path), purpose)
        path = self._through_link(path)
        copied = log.in_copy(path) or path
        name = self._name(written, copied)
        if name is None or callers.is_idle_probe(frame):
            return
        if copied == self._env_file:
            self._read_env_file(name)
        else:
            log.probe(copied, name, path)
            self._note_link(copied)

    def measured(self, raw: Any, frame: FrameType | None) -> None:
        """Code is about to get a path's status. User code may go by a file's size or time.

        A time differs in every clone, so the file's content stands for both.
        """
        self.probed(raw, frame)
        if self._log.is_users(callers.asker_of_status(frame)) and os.path.isfile(_text(raw)):
            self._read("file", raw, frame)

    def _opened(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        raw, _, flags = arguments
        access = flags & ACCESS_MODE
        fresh = flags & (os.O_TRUNC | os.O_EXCL)
        if access != os.O_WRONLY and not fresh and not callers.is_quoting(frame):
            self._read("file", raw, frame)
        if access != os.O_RDONLY or flags & os.O_CREAT:
            self._wrote(raw)

    def _listed(self, kind: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not callers.is_importing(frame):
            self._read(kind, "." if arguments[0] is None else arguments[0], frame)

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
                self._log.add("writable", name)

    def _loaded_extension(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if arguments[1]:
            self._read("file", arguments[1], frame)

    def _loaded_library(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if "/" in _text(arguments[0]):  # A bare name is sought among the machine's libraries.
            self._read("file", arguments[0], frame)

    def _renamed(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        self._removed(_located(arguments[0], arguments[2]))
        self._wrote(_located(arguments[1], arguments[3]))

    def _spawned(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not callers.is_machine_query(frame):
            self._log.add("subprocess", "")

    def _read(self, kind: str, raw: Any, frame: FrameType | None) -> str | None:
        log, written = self._log, _text(raw)
        path = _absolute(written)
        if not path or is_inside(path, log.libraries):
            return None
        path = log.redirect(self._through_link(path))
        name = self._name(written, path)
        if name is None:
            elsewhere = not is_inside(path, [*self.folders, *_MACHINE_FOLDERS])
            if elsewhere and log.is_users(frame):
                log.outside(path)
        elif path == self._env_file and callers.is_loading_variables(frame):
            self._read_env_file(name)
        else:
            log.read(kind, path, name)
        return name

    def _note_link(self, path: str) -> None:
        """Code that resolves a link goes on to read by the target's path, which may lie outside."""
        if os.path.islink(path):
            target, log = os.path.realpath(path), self._log
            homes = [log.repository, log.original or log.repository]
            if not (is_inside(target, homes) or any(is_inside(home, [target]) for home in homes)):
                self._links_out = {**self._links_out, target: path}

    def _through_link(self, path: str) -> str:
        for target, link in self._links_out.items():
            if is_inside(path, [target]) and not is_inside(path, [self._log.repository]):
                return link + path[len(target) :]
        return path

    def _read_env_file(self, name: str) -> None:
        """It counts by its variables, which CI may set in the environment instead."""
        self._log.add("env_file", name)

    def _name(self, written: str, path: str) -> str | None:
        """What the log calls a path, or None if it is no input."""
        log = self._log
        if is_inside(path, self.folders):
            name = log.name(path)
        elif not os.path.isabs(written) or is_inside(written, [log.root]):
            name = os.path.relpath(path, log.root)  # Reached from the project, by `..`.
        else:
            return None
        return None if UNLISTED.intersection(name.split("/")) else name

    def _wrote(self, raw: Any) -> None:
        if path := _absolute(_text(raw)):
            self._log.wrote(path)

    def _removed(self, raw: Any) -> None:
        if path := _absolute(_text(raw)):
            self._log.wrote(path)
            self._log.wrote(os.path.dirname(path))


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
