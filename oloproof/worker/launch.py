"""How a worker process is started: its command, its environment and its first message."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from oloproof.config.document import Section
from oloproof.config.settings import SystemSettings
from oloproof.config.workspace import Workspace
from oloproof.core.calls import ReplayPolicy
from oloproof.core.canonical import compact
from oloproof.core.posix import ProcessGroups
from oloproof.worker.interpreter import child_environ, probe

_START = str(Path(__file__).parent / "child" / "start.py")


class Child(NamedTuple):
    """A started process, with the parent's end of each of its pipes."""

    groups: ProcessGroups
    process: "subprocess.Popen[bytes]"
    requests: int
    replies: int
    rulings: int
    prints: int

    def discard(self) -> None:
        """End one that was never used."""
        self.groups.kill(self.process)
        for descriptor in (self.requests, self.replies, self.rulings, self.prints):
            os.close(descriptor)


class Launch(NamedTuple):
    """How to start a worker. Two launches that are equal start the same code in the same way."""

    python: str
    environ: dict[str, str]
    settings: dict[str, Any]

    def start(self, groups: ProcessGroups) -> Child:
        (their_requests, requests), (their_rulings, rulings) = os.pipe(), os.pipe()
        (replies, their_replies), (prints, their_prints) = os.pipe(), os.pipe()
        theirs = (their_requests, their_replies, their_rulings)
        process = groups.start(
            [self.python, "-u", _START, *map(str, theirs)],
            cwd=self.settings["root"],
            env=self.environ,
            stdin=subprocess.DEVNULL,
            stdout=their_prints,
            stderr=their_prints,
            inherit=theirs,
        )
        for descriptor in (*theirs, their_prints):
            os.close(descriptor)
        return Child(groups, process, requests, replies, rulings, prints)

    def start_importing(self, groups: ProcessGroups, **more_settings: Any) -> Child:
        """Start a process and send it its settings, before anything listens for its reply."""
        child = self.start(groups)
        with suppress(BrokenPipeError), open(child.requests, "w", closefd=False) as requests:
            requests.write(compact(self.settings | more_settings) + "\n")
        return child


class Standby(Protocol):
    """Looks after one step's worker between the builds of a watch."""

    knows_imports: bool  # If so, the worker need not be asked which libraries it loaded.

    def take(self, launch: Launch) -> tuple[Child, bool]:
        """A process, and whether it already has its settings and waits to be resumed."""

    def give_back(self, child: Child, imported: Any) -> None:
        """Take over a process that is exiting. `imported` is its report on its libraries."""


def launch_of(
    section: Section,
    workspace: Workspace,
    replay: ReplayPolicy,
    as_object: bool = False,
    bare: bool = False,
    discards_value: bool = False,
) -> Launch:
    """How to start a block's function.

    The function gets its argument `as_object`, or as it is, or if `bare` not at all.
    """
    options, interpreter = SystemSettings(section), probe(workspace)
    settings = {
        "entry": options.callable,
        "config": options.config or {},
        "as_object": as_object,
        "bare": bare,
        "discards_value": discards_value,
        "prepared_python": workspace.prepared_python is not None,
        "env_file": os.path.normpath(workspace.env_file),
        "root": str(workspace.root),
        "repository": str(workspace.repository),
        "original": workspace.original and str(workspace.original),
        "search_path": interpreter.search_path,
        "libraries": interpreter.libraries,
        "ignored": workspace.ignored_paths,
        "withheld": workspace.withheld,
        "replay_also": replay.also,
    }
    if sent := section.sent_function:
        settings["sent"] = sent._asdict()
    return Launch(workspace.python, child_environ(workspace), settings)
