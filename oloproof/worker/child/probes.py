"""Tells the log about probes: questions about whether a path exists, and what it is.

`os.path.exists`, `Path.is_dir`, `glob` and the rest all end in one of four functions of `os`.
Those raise no audit event, so they are wrapped.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from oloproof.worker.child.files import FileWatcher
from oloproof.worker.child.read_log import ReadLog

PathHook = Callable[[Any, "FrameType | None"], None]
"""Is given a path, and the frame that asks about it."""


class _Wrapper:
    """An object and not a function, since older pathlibs keep os.stat as a class attribute."""

    def __init__(
        self, real: Callable[..., Any], log: ReadLog, tell: PathHook, before: PathHook | None
    ) -> None:
        self._real = real
        self._log = log
        self._tell = tell
        self._before = before
        self.__name__ = self.__qualname__ = real.__name__

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        if self._log.listening and options.get("dir_fd") is None:
            if self._before is not None:
                self._before(path, sys._getframe().f_back)
            with self._log.quiet():
                self._tell(path, sys._getframe().f_back)
        return self._real(path, *arguments, **options)

    def __reduce__(self) -> Any:
        return getattr, (_Os(), self.__name__)


class _Os:
    """Pickles as the `os` module, so that a wrapper can be sent to another process."""

    def __reduce__(self) -> Any:
        return __import__, ("os",)


def watch_probes(log: ReadLog, files: FileWatcher, before_status: PathHook | None) -> None:
    for name in ("stat", "lstat", "access", "readlink"):
        real = getattr(os, name)
        if name.endswith("stat"):
            wrapper = _Wrapper(real, log, files.measured, before_status)
        else:
            wrapper = _Wrapper(real, log, files.probed, None)
        setattr(os, name, wrapper)
        _replace_captured(real, wrapper)
        for able in (
            os.supports_dir_fd,
            os.supports_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if real in able:
                able.add(wrapper)


def _replace_captured(real: Callable[..., Any], wrapper: _Wrapper) -> None:
    """Some versions of pathlib and glob keep these in a class, and a .pth file may import them."""
    modules = filter(None, map(sys.modules.get, ("pathlib", "glob")))
    classes = [each for module in modules for each in vars(module).values() if type(each) is type]
    for each in classes:
        for name, value in [*vars(each).items()]:
            if getattr(value, "__func__", value) is real:
                setattr(each, name, wrapper)
