"""Why a target is stale: the difference between its key parts and those of its last build."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from oloproof.core.records import Parts, Prefix, Read, Status
from oloproof.core.runs import Run
from oloproof.plan.declared import FILE
from oloproof.plan.keys import own_parts
from oloproof.plan.plan import Plan
from oloproof.plan.targets import Target
from oloproof.store.results import Previous
from oloproof.worker.child.fingerprints import ABSENT, UNTRACKED

WAITING = "its case is stale"
_MOST_NAMED = 3


class KeyPart(NamedTuple):
    name: str
    now: str | None
    before: str | None


class Causes:
    def __init__(self, plan: Plan, last: Run | None) -> None:
        self._plan = plan
        self._last = last
        self._identity_changes = cache(self._compare_identities)
        self._trace_changes = cache(self._compare_trace)

    def of(self, targets: Sequence[Target]) -> list[str]:
        previous = self.previous(targets)
        return [
            self._cause(target, before) for target, before in zip(targets, previous, strict=True)
        ]

    def previous(self, targets: Sequence[Target]) -> list[Previous | None]:
        if self._plan.first_result == 1:
            return [None] * len(targets)
        identities = self._last.identities.values() if self._last else ()
        traces = [t for reach in self._last.traces.values() for t in reach] if self._last else []
        names = [target.step.target(target.case, target.replicate) for target in targets]
        found = self._plan.evidence.results.previous(names, identities, traces)
        return [found.get(name) for name in names]

    def key_parts(self, target: Target) -> list[KeyPart]:
        """Each part of its key, and each read that changed, beside its last build's."""
        now = target.step.parts | (own_parts(target.origin.parts) if target.origin else {})
        [previous] = self.previous([target])
        before = now
        if previous is not None and target.result is None:
            own = own_parts(previous.parts) if target.origin else {}
            before = self._plan.evidence.identity(previous.identity) | own
        parts = [KeyPart(name, now.get(name), before.get(name)) for name in now | before]
        if previous is not None and previous.prefix is not None and target.result is None:
            traces = self._plan.traces[target.step.name]
            parts += [
                KeyPart(f"{kind} {name}", traces.snapshot.digest(kind, name), was)
                for kind, name, was in traces.changes(previous.prefix)
            ]
        return parts

    def _cause(self, target: Target, previous: Previous | None) -> str:
        if target.forced:
            return "forced"
        if previous is None:
            return "new" if target.origin else WAITING
        changes = [*self._identity_changes(target.step.name, previous.identity)]
        if target.origin is None:
            return summarise(changes) or WAITING
        if previous.key != target.origin.key:
            own, old = own_parts(target.origin.parts), own_parts(previous.parts)
            changed = [name for name in own | old if own.get(name) != old.get(name)]
            changes += [f"{name} changed" for name in changed]
        elif previous.status != Status.OK:
            return "failed last time"
        if previous.prefix is not None:
            changes += self._trace_changes(target.step.name, previous.prefix)
        return summarise(changes) or "built while an input was changing"

    def _compare_identities(self, step: str, identity: str) -> list[str]:
        now, before = self._plan.steps[step].parts, self._plan.evidence.identity(identity)
        return differences(now, before, self._plan.suite.system.labels)

    def _compare_trace(self, step: str, prefix: Prefix) -> list[str]:
        traces = self._plan.traces[step]
        return [
            describe_change(read, traces.snapshot.digest(read.kind, read.name))
            for read in traces.changes(prefix)
        ]


def differences(now: Parts, before: Parts, labels: dict[str, str]) -> list[str]:
    changes = []
    for name in now | before:
        new, old, label = now.get(name), before.get(name), labels.get(name, name.removeprefix(FILE))
        if new is None or old is None:
            changes.append(f"{label} {'removed' if new is None else 'added'}")
        elif new != old:
            plain = not new.startswith("#") and not old.startswith("#")
            changes.append(f"{label} changed" + f" ({old} → {new})" * plain)
    return changes


def describe_change(read: Read, now: str) -> str:
    name, before = read.name, read.digest
    if read.kind in ("env", "setting"):
        name = f"${name}"
    if before == UNTRACKED:
        return f"{name} is no longer left out"
    if read.kind == "import":
        return f"import {name.removeprefix('./').replace('/', '.')} changed ({before} → {now})"
    if read.kind == "escaped":
        return f"the baseline read {name} from the working tree"
    if read.kind == "python":
        return f"Python changed ({before} → {now})"
    if read.kind == "folder":
        return f"the listing of {name}/ changed"
    if ABSENT in (before, now) and not name.startswith("$"):
        return f"{name} {'removed' if now == ABSENT else 'added'}"
    return f"{name} changed"


def summarise(changes: Sequence[str]) -> str:
    unique = list(dict.fromkeys(changes))
    rest = len(unique) - _MOST_NAMED
    return ", ".join(unique[:_MOST_NAMED]) + f" and {rest} more" * (rest > 0)
