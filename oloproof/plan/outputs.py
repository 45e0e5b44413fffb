"""Says whether a prepare step's outputs are the ones that its identity stands for."""

import os
from collections.abc import Callable

from oloproof.config.interpreters import is_virtualenv
from oloproof.config.node_projects import PACKAGES
from oloproof.config.workspace import Workspace
from oloproof.core.canonical import digest
from oloproof.core.file_state import ABSENT
from oloproof.plan import installed
from oloproof.plan.digests import file_digest, file_digests
from oloproof.plan.targets import Target
from oloproof.plan.walking import walk
from oloproof.store.outputs import OutputRecord, OutputRecords

_UNSEEN = (
    "nothing shows that its remote store still holds it. "
    "With a `fingerprint` on the system, it runs only when the store has changed"
)


class OutputStates:
    """Tracks the outputs of one lane's prepare steps.

    One lane's view. A baseline's copy starts empty, so nothing is stored about its files.
    """

    def __init__(
        self, records: OutputRecords, made: set[object], remote_state: Callable[[], str | None]
    ) -> None:
        """`made` has what any lane of this build has made, or has found to be in place."""
        self._records = records
        self._made = made
        self._remote_state = remote_state

    def mismatch(self, target: Target) -> str | None:
        """Why a step that has a fresh result must run all the same. None if it need not."""
        identity, places = _identity(target), _places(target)
        if self.is_in_place(target):
            return None
        for place in places:
            record = self._records.get(place) if _is_recorded(target) else None
            if reason := self._mismatch(target, place, record, identity):
                return reason
        self.note_made(target)
        return None

    def is_in_place(self, target: Target) -> bool:
        return target.result is not None and _mark(target) in self._made

    def note_made(self, target: Target) -> None:
        self._made.add(_mark(target))

    def remember(self, target: Target) -> None:
        """Take the outputs' present state as the right one. A query may have rewritten them.

        What was made with placeholders for keys may hold a service's refusals, and is made again.
        """
        is_suspect = target.built and target.step.action.workspace.placeholders
        if _is_recorded(target) and not is_suspect:
            states = {place: self._state(target, place) for place in _places(target)}
            identity = _identity(target)
            self._records.put(
                {place: OutputRecord(identity, s) if s else None for place, s in states.items()}
            )

    def _mismatch(
        self, target: Target, place: str, record: OutputRecord | None, identity: str
    ) -> str | None:
        if target.step.spec.outputs.variable:
            if record is None or not record.identity:
                return _UNSEEN
            same = record.state == self._remote_state()
            return None if same else "the system's fingerprint has changed since it ran"
        absent = not os.path.lexists(target.step.action.workspace.path_of(place))
        if absent and not (record and record.state == ABSENT):
            return f"{place} is absent"
        if record is None:
            return f"nothing shows that this step made {place}"
        if not record.identity:
            return "it did not finish last time"
        if record.identity != identity:
            return f"{place} was made from other inputs"
        same = record.state == self._state(target, place)
        return None if same else f"{place} was changed by something else"

    def _state(self, target: Target, place: str) -> str | None:
        if target.step.spec.outputs.variable:
            return self._remote_state()
        return _state_of(target.step.action.workspace, place)


def _state_of(workspace: Workspace, name: str) -> str:
    path = workspace.path_of(name)
    if is_virtualenv(path):
        return installed.virtualenv_digest(path)
    if os.path.basename(name) == PACKAGES and os.path.isdir(path):
        return installed.node_digest(path)  # Not its caches, nor the source behind its links.
    if not os.path.isdir(path):
        return file_digest(path, workspace.cache) if os.path.lexists(path) else ABSENT
    statuses = dict(walk(workspace, path))
    return digest(file_digests(str(workspace.root), statuses, workspace.cache, True, name))


def _identity(target: Target) -> str:
    assert target.result is not None
    return target.result.output_digest


def _places(target: Target) -> tuple[str, ...]:
    """An external step's place is its namespace. No file can have such a name."""
    outputs = target.step.spec.outputs
    return (f"\0{_identity(target)}",) if outputs.variable else outputs.paths


def _mark(target: Target) -> object:
    root = None if target.step.spec.outputs.variable else target.step.action.workspace.root
    return root, _identity(target)


def _is_recorded(target: Target) -> bool:
    is_copy = target.step.action.workspace.original is not None
    return bool(target.step.spec.outputs.variable) or not is_copy
