"""Spare workers, which import the application while `try --watch` waits for the next edit.

A spare is used only if nothing has changed since it started, except files that it has not yet read.
Otherwise it is ended, and a new worker starts as usual. See worker/child/pause.py for its side.
"""

import os
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, suppress
from typing import Any

from oloproof.build.backend import Backend, Call
from oloproof.config.workspace import Workspace
from oloproof.core.file_state import signature
from oloproof.core.posix import ProcessGroups
from oloproof.plan.coverage import paths_read
from oloproof.plan.plan import Plan
from oloproof.plan.preparation import FINGERPRINT
from oloproof.plan.read_logs import ReadLogLengths
from oloproof.plan.targets import PlannedStep
from oloproof.worker.interpreter import forget_probes_ahead, probe, probing_ahead
from oloproof.worker.launch import Child, Launch
from oloproof.worker.runtime import Runtime

_EXIT_SECONDS = 2


class Spares(Backend):
    """A backend that keeps a spare worker for each Python step between the builds of a watch."""

    def __init__(self) -> None:
        self._groups = ProcessGroups()
        self._slots: dict[str, _Slot] = {}
        self._built: tuple[Plan, Mapping[str, ReadLogLengths]] | None = None
        self._workspaces: list[Workspace] = []  # Those of the last build's Python steps.

    def connect(
        self, step: PlannedStep, plan: Plan, runtime: Runtime
    ) -> AbstractAsyncContextManager[Call]:
        if step.action.launch() is not None:
            runtime = runtime._replace(standby=self._slot(step).for_step(step))
        return super().connect(step, plan, runtime)

    def follow(self, plan: Plan, traces: Mapping[str, ReadLogLengths]) -> None:
        """Note the build that the next spares are to be modelled on."""
        self._built = plan, traces
        self._workspaces = [s.action.workspace for s in plan.columns if s.name in self._slots]

    def probing_ahead(self) -> AbstractContextManager[None]:
        """Around a build, so that its interpreters answer their probes while it is planned."""
        return probing_ahead(self._workspaces)

    def start(self) -> None:
        """Start a spare for each of that build's steps that run a Python function."""
        if self._built is not None:
            (plan, traces), self._built = self._built, None
            for step in plan.columns:
                if traces[step.name] and not step.is_pending and (launch := step.action.launch()):
                    self._slot(step).start(plan, step, traces[step.name], launch)

    def discard(self) -> None:
        """Drop all that was started ahead, since a prepare step may replace what it rests on."""
        forget_probes_ahead()
        for slot in self._slots.values():
            slot.clear()

    def close(self) -> None:
        self.discard()
        self._groups.close()

    def _slot(self, step: PlannedStep) -> "_Slot":
        return self._slots.setdefault(step.name, _Slot(self._groups))


class _Slot:
    """One step's spare, and the worker before it, which may still be exiting."""

    def __init__(self, groups: ProcessGroups) -> None:
        self._groups = groups
        self._spare: tuple[Child, Launch, object] | None = None
        self._exiting: list[Child] = []
        self._states: dict[str, object] = {}  # Of the step's inputs, just before the spare started.
        self._unread: set[str] = set()  # The spare stops before it reads one of these.
        self._edited: set[str] = set()
        self._imported: Any = None
        self._surroundings: object = None
        self.knows_imports = False  # The spare was told what to load early, and was then used.

    def for_step(self, step: PlannedStep) -> "_Slot":
        self._surroundings = _surroundings(step)
        return self

    def take(self, launch: Launch) -> tuple[Child, bool]:
        changed = {path for path, before in self._states.items() if _state(path) != before}
        self._edited = changed or self._edited
        if self._spare is not None and changed <= self._unread:
            child, *started_with = self._spare
            if started_with == [launch, self._surroundings] and child.process.poll() is None:
                self._spare = None
                return child, True
        self.clear()
        self.knows_imports = False
        return launch.start(self._groups), False

    def give_back(self, child: Child, imported: Any) -> None:
        self._exiting.append(child)
        self._imported = imported

    def start(self, plan: Plan, step: PlannedStep, trace: ReadLogLengths, launch: Launch) -> None:
        self.clear()
        workspace, reads = step.action.workspace, [*step.logs.reads(trace)]
        if any(read.kind == "driver" for read in reads):
            return  # Its connections cannot be seen, so it could not stop before one.
        modules, files = (
            {workspace.path_of(read.name) for read in reads if read.kind == kind}
            for kind in ("module", "file")
        )
        # The next edit is likely to be to the same file. The first is likely to be to a prompt.
        # Where a link leads may be looked at before the pause, so a link is never left unread.
        self._unread = {
            p for p in self._edited & (modules | files) or files if not os.path.islink(p)
        }
        code = sorted({read for read in reads if read.kind in ("module", "import", "python")})
        key = ["libraries imported", launch.settings["entry"], code]
        if self._imported is not None:
            workspace.cache.put([(key, self._imported)])
        imported, self._imported = (
            None if self._unread & modules else workspace.cache.get(key),
            None,
        )
        self.knows_imports = imported is not None
        paths = paths_read(plan, {step.name: trace})
        paths.update(map(os.path.dirname, modules), probe(workspace).sites)
        self._states = {path: _state(path) for path in paths}
        pause = {"edited": sorted(map(os.path.realpath, self._unread)), "imported": imported}
        self._spare = launch.start_importing(self._groups, pause=pause), launch, _surroundings(step)

    def clear(self) -> None:
        while self._exiting:
            process = self._exiting.pop().process
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
            self._groups.kill(process)
        if self._spare is not None:
            (child, _, _), self._spare = self._spare, None
            child.discard()


def _surroundings(step: PlannedStep) -> object:
    """What a launch does not say: the remote state and the prepared outputs that a step uses."""
    return step.parts.get(FINGERPRINT), step.action.workspace.prepared


def _state(path: str) -> object:
    """A folder counts by its names, since an editor that saves a file also touches its folder.

    A package that is installed again keeps its names, but its record is a new folder.
    """
    try:
        return {
            name: signature(os.path.join(path, name)) if name.endswith("-info") else None
            for name in _visible(os.listdir(path))
        }
    except OSError:
        return signature(path)


def _visible(names: Iterable[str]) -> Iterable[str]:
    return (n for n in names if not (n.startswith((".", "#", "__pycache__")) or n.endswith("~")))
