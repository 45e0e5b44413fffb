"""One whole process: its wall time, and the peak memory of it and its children."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

OLOPROOF = str(Path(sys.executable).with_name("oloproof"))
_BEFORE_EXEC = 0x40  # PF_FORKNOEXEC. Until its exec, a child reports its parent's memory.


class Sample(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(command: list[str], folder: Path, expect: str = "") -> Sample:
    """`expect` must be in the output, so that a run that did other work is never timed."""
    peaks: dict[int, int] = {}
    ended = threading.Event()
    started = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )

    def watch() -> None:
        while not ended.wait(0.05):
            _note_peaks(process.pid, peaks)

    threading.Thread(target=watch).start()
    output = process.communicate()[0]
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode or expect not in output:
        raise SystemExit(f"{command} gave exit {process.returncode}, without {expect!r}:\n{output}")
    return Sample(seconds, sum(peaks.values()) / 1024)


@contextmanager
def stand_in() -> Iterator[str]:
    """The 50 ms server, as a process. Gives its address."""
    command = [sys.executable, Path(__file__).with_name("server.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


class Goals:
    """Prints a table's rows, and remembers which of them missed."""

    def __init__(self, title: str) -> None:
        self.missed: list[str] = []
        print(f"\n| {title} | Measured | Goal |\n|---|---|---|", flush=True)

    def row(self, name: str, measured: str, goal: str = "", met: bool = True) -> None:
        print(f"| {name} | {measured} | {goal} |", flush=True)
        if not met:
            self.missed.append(name)

    def verdict(self) -> int:
        return verdict(self.missed)


def verdict(missed: list[str]) -> int:
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nEvery goal is met.")
    return bool(missed)


def process_stat(pid: int) -> list[str]:
    """The fields after the name, which may hold spaces."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def kilobytes(pid: int, field: str) -> int:
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def _note_peaks(pid: int, peaks: dict[int, int]) -> None:
    """Linux keeps each process's own high-water mark. Their sum is at least the joint peak."""
    with suppress(OSError, TypeError):
        if int(process_stat(pid)[6]) & _BEFORE_EXEC:
            return
        peaks[pid] = kilobytes(pid, "VmHWM")
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            _note_peaks(int(child), peaks)
