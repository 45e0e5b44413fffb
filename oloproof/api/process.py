"""Runs a build in a process of its own.

A build owns its signals, its event loop and its garbage collector. In another process it leaves the
caller's alone, so the API works on any thread and inside a running asyncio loop.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oloproof.core.package import PACKAGE
from oloproof.core.posix import describe_exit, detached, on_stop_signals
from oloproof.errors import OloproofError
from oloproof.jobs.deciding import RunOptions, run_suite
from oloproof.jobs.project import Inline, Project
from oloproof.policy.assessment import Assessment
from oloproof.report.progress import Narrator
from oloproof.report.screen import Screen

_START = "import sys; sys.path.append(sys.argv[1]); import oloproof.api.process as p; p.serve()"


class Order(NamedTuple):
    """What the caller asks the build's process to do."""

    config: Path
    inline: Inline | None
    options: RunOptions


def build(order: Order) -> Assessment:
    """What the build says goes to `sys.stderr`. An interrupt is passed on, and then raised here."""
    if os.name != "posix":
        raise OloproofError("oloproof needs Linux or macOS. On Windows, run it under WSL.")
    with (
        tempfile.TemporaryFile() as reply,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(PACKAGE.parent), str(reply.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **detached([reply.fileno()]),
        ) as child,
    ):
        assert child.stdin is not None
        with suppress(BrokenPipeError):
            child.stdin.write(pickle.dumps(order))
            child.stdin.flush()
        if _relay(child):
            raise KeyboardInterrupt
        reply.seek(0)
        if child.returncode or not (answer := reply.read()):
            ending = describe_exit(child.returncode)
            raise OloproofError(f"the build's process {ending}. All that finished is kept.")
    result: Assessment | BaseException = pickle.loads(answer)
    if isinstance(result, BaseException):
        raise result
    return result


def _relay(child: "subprocess.Popen[bytes]") -> bool:
    """Show what the child prints until it ends. Gives whether the caller was interrupted."""
    assert child.stdout is not None
    was_interrupted = False
    while True:
        try:
            for line in child.stdout:
                print(line.decode(errors="replace"), end="", file=sys.stderr, flush=True)
            child.wait()
            return was_interrupted
        except KeyboardInterrupt:
            was_interrupted = True
            child.send_signal(signal.SIGINT)


def serve() -> None:
    """The child's side. It reads an order from stdin, and stops if that pipe closes."""
    gc.set_threshold(1_000_000)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stderr.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    result: Assessment | BaseException
    try:
        order: Order = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_stop_with_caller, daemon=True).start()
        listener = Narrator(Screen(sys.stderr))
        config = order.config
        with Project(config, order.inline) as project, on_stop_signals(project.interrupts.fire):
            result = run_suite(project, order.options, listener, listener)
    except (OloproofError, KeyboardInterrupt) as error:
        result = error
    with open(int(sys.argv[2]), "wb") as reply:
        pickle.dump(result, reply)


def _stop_with_caller() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
