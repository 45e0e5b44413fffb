"""Every call that only POSIX systems have.

A worker's child imports this too. So it runs on Python 3.9, and imports no more than it must: each
module that is loaded early would hide one of the project's own with the same name.
"""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import subprocess
    from pathlib import Path
    from types import FrameType

T = TypeVar("T")

_MAIN_THREAD = threading.main_thread().ident
_MANY_FILES = 10_240
ACCESS_MODE = os.O_ACCMODE
VIRTUALENV_PYTHON = "bin/python"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
KILL_SIGNALS = (*STOP_SIGNALS, signal.SIGKILL)  # Those that come from outside a process.


class OutOfTime(BaseException):
    """Raised when a check has used up its CPU time.

    Not an Exception, so that no library between the timer and its owner swallows it.
    """


def _out_of_time(number: int, frame: FrameType | None) -> None:
    raise OutOfTime


def within_cpu_time(seconds: float, function: Callable[..., T], *arguments: Any) -> T:
    """Call `function`, or raise OutOfTime. Only a signal can stop a backtracking regex."""
    if threading.get_ident() != _MAIN_THREAD:  # A cluster's worker, where no signal would arrive.
        return function(*arguments)
    _handle_timer()
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        return function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


_timer_handled = False


def _handle_timer() -> None:
    global _timer_handled
    if not _timer_handled:
        signal.signal(signal.SIGVTALRM, _out_of_time)
        _timer_handled = True


@contextmanager
def exclusive(path: Path, before_waiting: Callable[[], None]) -> Iterator[None]:
    """Hold a lock that the kernel releases however this process ends."""
    import fcntl

    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            before_waiting()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


# Reads +PID and -PID until its pipe closes, which happens when oloproof ends in any way at all.
# On Linux it then ends each process that has the marker, which only its own descendants inherit.
_REAPER = """
import os, sys
groups, is_marked = set(), False
for line in sys.stdin:
    if line[0] == "!":
        is_marked = True
    else:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
for group in groups:
    try:
        os.killpg(group, 9)
    except OSError:
        pass
names = os.listdir("/proc") if is_marked and os.path.isdir("/proc") else ()
for pid in filter(str.isdigit, names):
    try:
        if sys.argv[1].encode() in open(f"/proc/{pid}/environ", "rb").read().split(b"\\0"):
            os.kill(int(pid), 9)
    except OSError:
        pass
"""


class ProcessGroups:
    """Starts children in groups of their own, and sees that none outlives this process."""

    def __init__(self) -> None:
        self._reaper: subprocess.Popen[bytes] | None = None
        self._marker = f"OLOPROOF_STARTED_{os.urandom(8).hex().upper()}"

    def start(
        self,
        command: list[str],
        inherit: tuple[int, ...] = (),
        marked: bool = False,
        **options: Any,
    ) -> subprocess.Popen[bytes]:
        """Start a child.

        If it is `marked`, descendants that leave its group are ended with oloproof too.
        """
        import subprocess

        if self._reaper is None:
            self._reaper = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _REAPER, f"{self._marker}=1"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
        if marked:
            self._tell("!\n")
            options["env"] = options["env"] | {self._marker: "1"}
        process = subprocess.Popen(command, start_new_session=True, pass_fds=inherit, **options)
        self._tell(f"+{process.pid}\n")
        return process

    def ask_to_end(self, process: subprocess.Popen[bytes]) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)

    def kill(self, process: subprocess.Popen[bytes]) -> int:
        """End `process` and all that it started. Returns its exit status."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        self._tell(f"-{process.pid}\n")
        return process.wait()

    def close(self) -> None:
        if self._reaper is not None:
            self._reaper.communicate()

    def _tell(self, line: str) -> None:
        assert self._reaper is not None and self._reaper.stdin is not None
        with suppress(BrokenPipeError):
            self._reaper.stdin.write(line.encode())


@contextmanager
def on_stop_signals(handle: Callable[[str], None]) -> Iterator[None]:
    """Call `handle` with the name of each stop signal. One that is ignored stays ignored."""
    heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = [
        signal.signal(n, lambda number, _: handle(signal.Signals(number).name)) for n in heeded
    ]
    try:
        yield
    finally:
        for number, handler in zip(heeded, before):
            signal.signal(number, handler)


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def give_way() -> None:
    """Where the cores are all busy, let other processes go first."""
    os.nice(10)


def allow_many_files() -> int:
    """Raise the limit on open files, which is as low as 256 on some systems. Gives the new one."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MANY_FILES if hard == resource.RLIM_INFINITY else min(hard, _MANY_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted


def after_fork(in_the_child: Callable[[], object]) -> None:
    os.register_at_fork(after_in_child=in_the_child)


def never_block(pipe: int) -> None:
    os.set_blocking(pipe, False)


def is_readable(pipe: IO[bytes], seconds: float | None) -> bool:
    import select

    return bool(select.select([pipe], [], [], seconds)[0])


def detached(inherit: list[int]) -> dict[str, Any]:
    """Popen's options for a child that gets these descriptors, and that Ctrl-C does not reach."""
    return {"pass_fds": inherit, "start_new_session": True}
