"""On a cluster: tells the trace when code looks for a path that stayed on the coordinator.

Code often asks whether a file is there before it opens it. That raises no audit event, and the
answer here would be no, so it would quietly take another way than it does locally.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from oloproof.worker.child.trace import Trace

INTO_THE_ENVIRONMENT = "loaded"


class _Probe:
    """An object and not a function, since older pathlibs keep os.stat as a class attribute."""

    def __init__(self, real: Callable[..., Any], trace: Trace, withheld: tuple[str, ...]) -> None:
        self._real = real
        self._trace = trace
        self._withheld = withheld
        self.__name__ = real.__name__

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        if self._trace.listening and not isinstance(path, int) and options.get("dir_fd") is None:
            whole = os.path.abspath(os.fsdecode(path))
            if (whole + "/").startswith(self._withheld):
                purpose = INTO_THE_ENVIRONMENT * _loading_variables(sys._getframe())
                self._trace.add("withheld", self._trace.name(whole), purpose)
        return self._real(path, *arguments, **options)


def watch_withheld(trace: Trace, paths: list[str]) -> None:
    for name in ("stat", "lstat", "access") if paths else ():
        real = getattr(os, name)
        setattr(os, name, probe := _Probe(real, trace, tuple(f"{path}/" for path in paths)))
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([probe] * (real in able))


def _loading_variables(frame: FrameType | None) -> bool:
    """Whether the file is wanted only as a source of variables, which are traced one by one."""
    callers = set()
    while frame is not None:
        callers |= {frame.f_code.co_name, str(frame.f_globals.get("__name__")).partition(".")[0]}
        frame = frame.f_back
    loads = (
        not callers.isdisjoint(("load_dotenv", "find_dotenv")) and "dotenv_values" not in callers
    )
    return loads or "pydantic_settings" in callers
