"""Stops a spare worker part of the way through its import, until a build needs it.

Importing a framework takes seconds, so `try --watch` does it while the user is still typing. The
import stops before it looks at the file that is being edited, before it does anything that another
process could notice, and before it starts anything whose time the pause would use up.
"""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType, ModuleType
from typing import Any, BinaryIO

from oloproof.core.file_state import is_inside
from oloproof.core.posix import ACCESS_MODE
from oloproof.worker.child import callers
from oloproof.worker.child.read_log import ReadLog

_REACHING_OUT = {"socket.connect", "socket.sendto", "sqlite3.connect", "fcntl.flock", "fcntl.lockf"}
_STARTING = {"subprocess.Popen", "os.posix_spawn", "os.system", "os.fork"}
_WRITING = {"os.mkdir", "os.remove", "os.rename", "os.rmdir"}
_CLOCKS = {
    time: ("time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns"),
    signal: ("alarm", "setitimer"),
}
# Each of these packages imports the others when its first client is made.
_TRANSPORTS = {"httpx": ("httpcore", "anyio"), "httpx2": ("httpcore2", "anyio", "truststore")}


def process_state(log: ReadLog) -> str:
    """A digest of what a library may look at as it is imported."""
    from hashlib import sha256

    variables = sorted(os.environ._data.items())  # type: ignore[attr-defined]
    with log.quiet():
        return sha256(ascii([variables, sys.path, os.getcwd()]).encode()).hexdigest()


def imported(log: ReadLog) -> dict[str, Any]:
    """The library modules that this process has loaded, for the next spare to load early."""
    specs = (getattr(module, "__dict__", {}).get("__spec__") for module in [*sys.modules.values()])
    names = [spec.name for spec in specs if spec and is_inside(spec.origin or "", log.libraries)]
    return {"modules": names, "state": process_state(log)}


class Pause:
    """Holds a spare worker's threads until a build resumes it."""

    def __init__(
        self,
        settings: dict[str, Any],
        log: ReadLog,
        requests: BinaryIO,
        send_reads: Callable[[], None],
    ) -> None:
        self._send_reads = send_reads
        self._edited = frozenset(settings["edited"])
        self._imported = settings["imported"]
        self._log = log
        self._requests = requests
        self._lock = threading.RLock()
        self._is_over = self._is_loading = False

    def install(self) -> None:
        """Before any other hook, so that a file's digest is taken after the pause."""
        sys.addaudithook(self._hear)
        for module, names in _CLOCKS.items():
            watched = {name: self._clock(name) for name in names}
            module.__class__ = type("module", (ModuleType,), watched)

    def before_status(self, path: Any, frame: FrameType | None) -> None:
        """Hears of each `os.stat`, which raises no audit event."""
        if self._is_over or not isinstance(path, (str, bytes, os.PathLike)):
            return
        if callers.asker_of_status(frame) and self._resolved(path) in self._edited:
            self.wait(loads_early=True)

    def wait(self, loads_early: bool = False) -> None:
        """Block every thread that comes here until the parent resumes this process."""
        with self._lock:
            if not self._is_over and threading.current_thread() is not threading.main_thread():
                os._exit(0)  # The main thread would go on, and might give up waiting for this one.
            if loads_early and not (self._is_over or self._is_loading) and self._log.listening:
                self._is_loading = True
                self._load_libraries()
                self._send_reads()  # The parent can then store them while the import goes on.
            if not self._is_over:
                gc.freeze()  # Otherwise a collection may walk every library while the user waits.
                if not self._requests.readline():
                    os._exit(0)
                self._is_over = True
                for module in _CLOCKS:
                    module.__class__ = ModuleType

    def _clock(self, name: str) -> property:
        """A module's function, which user code gets only after the pause."""

        def get(module: ModuleType) -> Any:
            if self._log.listening and self._log.is_users(sys._getframe().f_back):
                self.wait(loads_early=True)
            return vars(module)[name]

        return property(get, lambda module, value: vars(module).update({name: value}))

    def _resolved(self, path: str | bytes | os.PathLike[Any]) -> str:
        with self._log.quiet():
            return os.path.realpath(os.fsdecode(path))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_over:
            return
        if event == "open" or event in _WRITING:
            if not isinstance(arguments[0], (str, bytes, os.PathLike)):
                return
            path, log = os.path.abspath(os.fsdecode(arguments[0])), self._log
            if is_inside(path, log.libraries) or path == os.devnull:
                return
            if os.path.realpath(path) in self._edited:
                self.wait(loads_early=True)
            elif event != "open" or arguments[2] & ACCESS_MODE != os.O_RDONLY:
                self.wait()
            elif not is_inside(path, [log.repository]) and log.is_users(sys._getframe().f_back):
                self.wait(loads_early=True)  # The parent does not look for a change to this file.
        elif event == "os.scandir" and not isinstance(arguments[0], int):
            # Its entries give sizes and times unseen.
            if self._resolved(arguments[0] or ".") in map(os.path.dirname, self._edited):
                self.wait(loads_early=True)
        elif event in _REACHING_OUT or (
            event in _STARTING and not callers.is_machine_query(sys._getframe().f_back)
        ):
            self.wait()

    def _load_libraries(self) -> None:
        """Import what the loaded libraries went on to import last time, as they were first used.

        Only the order of imports changes. If the application has yet to set a variable or a path
        that they could read, nothing is loaded early.
        """
        if not self._imported or self._imported["state"] != process_state(self._log):
            return
        loaded = {
            name
            for name, module in [*sys.modules.items()]
            if not getattr(getattr(module, "__spec__", None), "_initializing", False)
        }
        loaded.update(*(_TRANSPORTS[name] for name in loaded & _TRANSPORTS.keys()))
        for name in self._imported["modules"]:
            if name not in sys.modules and name.partition(".")[0] in loaded:
                with suppress(Exception):  # The application will meet the same error itself.
                    importlib.import_module(name)
