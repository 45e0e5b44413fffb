"""Why a target is stale: the difference between its key parts and those of its last build."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from oloproof.core.file_state import ABSENT, UNTRACKED
from oloproof.core.identity import KEY_ORDER
from oloproof.core.records import NOT_JUDGED, Parts, Prefix, Read, Status
from oloproof.core.runs import Run
from oloproof.plan.assumptions import GUESSED, OPAQUE
from oloproof.plan.declared import FILE
from oloproof.plan.keys import own_parts, without_order
from oloproof.plan.plan import Plan
from oloproof.plan.preparation import FINGERPRINT
from oloproof.plan.snapshot import PENDING
from oloproof.plan.targets import PlannedStep, Target
from oloproof.store.results import Previous

NEW = "new"
WAITING = "what it needs is stale"
_MOST_NAMED = 3
_BEFORE_ASSUMPTIONS = "nothing records what it read where its reads cannot be seen"
_OPAQUE_BECAUSE = {
    "program": "is a program",
    "subprocess": "started a subprocess,",
    "incremental": "may skip work that it has done, and so is a step",
}
_SENTENCES = {
    "escaped": "the baseline read {name} from the working tree",
    "python": "Python changed ({before} → {now})",
    "folder": "the listing of {name}/ changed",
    "entries": "the listing of {name}/ changed",
    "edited": "{name} changed during the last build",
    "unconfirmed": "built for a baseline that was not isolated",
    "package source": "the workspace package in {name} changed",
    "prepared": "{name} changed",
    "namespace": "${name} changed",
    "secrets": "a secret was set or unset",
    "dotenv secrets": "a secret in {name} was set or unset",
    "python packages": "the installed Python packages changed",
    "node packages": "the packages in {name} changed",
    **dict.fromkeys(OPAQUE, _BEFORE_ASSUMPTIONS),
}


class KeyPart(NamedTuple):
    """One part of a key, now and at the target's last build."""

    name: str
    now: str | None
    before: str | None


class Causes:
    """Says why each stale target is stale."""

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
        if self._plan.finder.first_result == 1:
            return [None] * len(targets)
        identities = self._last.identities.values() if self._last else ()
        traces = [t for reach in self._last.traces.values() for t in reach] if self._last else []
        names = [target.step.stored_name(target.case, target.replicate) for target in targets]
        found = self._plan.evidence.results.previous(names, identities, traces)
        return [found.get(name) for name in names]

    def key_parts(self, target: Target) -> list[KeyPart]:
        """Each part of its key, and each read that changed, beside its last build's."""
        now = target.step.parts | (own_parts(target.key.parts) if target.key else {})
        [previous] = self.previous([target])
        before = now
        if previous is not None and target.result is None:
            own = own_parts(previous.parts) if target.key else {}
            before = self._plan.evidence.identity(previous.identity) | own
        parts = [KeyPart(name, now.get(name), before.get(name)) for name in now | before]
        if previous is not None and previous.prefix is not None and target.result is None:
            traces = target.step.logs
            parts += [
                KeyPart(f"{kind} {name}".strip(), now, was)
                for (kind, name, was), now in traces.changes(previous.prefix)
            ]
        return parts

    def _cause(self, target: Target, previous: Previous | None) -> str:
        if target.forced:
            selection = self._plan.selection
            if target.step.action.section.sent_function:
                return "its function cannot be imported, so it always runs again"
            return "forced" if selection.force else "--fresh" if selection.fresh else "--recheck"
        if target.lacks:
            return target.lacks
        if target.replaces:
            return "crashed last time"
        if previous is None:
            return NEW if target.key else WAITING
        step = target.step
        if _is_program_without_log(step, previous):
            return _BEFORE_ASSUMPTIONS
        changes = [*self._identity_changes(step, previous.identity)]
        if target.key is None:
            return summarise(changes) or WAITING
        if previous.key != target.key.key:
            changes += _own_changes(own_parts(target.key.parts), own_parts(previous.parts))
        elif previous.status != Status.OK and not previous.reusable:
            return "failed last time"
        advice = ""
        if previous.prefix is not None:
            read, advice = self._trace_changes(step, previous.prefix, previous.status != Status.OK)
            changes += read
        if not changes and previous.is_provisional:
            return "a model's outage or refusal may have shaped its last result"
        if not (changes or previous.reusable) and self._last and self._last.throwaway:
            return "the last run's results were not kept"
        if not (changes or previous.reusable) and _is_a_copy(self._plan, target):
            return "it had the same sample as another case with its input"
        return (summarise(changes) or "built while an input was changing") + advice

    def _compare_identities(self, step: PlannedStep, identity: str) -> list[str]:
        before = self._plan.evidence.identity(identity)
        if step.parts.get(FINGERPRINT) != PENDING:
            return differences(step.parts, before, step.action.labels)
        known = differences(step.parts, before | {FINGERPRINT: PENDING}, step.action.labels)
        return known or ["the fingerprint is unknown until the prepare steps have run"]

    def _compare_trace(
        self, step: PlannedStep, prefix: Prefix, crashed: bool
    ) -> tuple[list[str], str]:
        """The changes, and a sentence to follow them if they are only guessed to matter."""
        traces = step.logs
        changes, advice = traces.changes(prefix, crashed), ""
        if changes and all(read.kind == GUESSED for read, _ in changes):
            reads = traces.reads({prefix.trace: prefix.length})
            opaque = [read for read in reads if read.kind in OPAQUE]
            advice = f". {opaque_advice(step, opaque[0])}" if opaque else ""
        return [describe_change(*change) for change in changes], advice


def _is_a_copy(plan: Plan, target: Target) -> bool:
    """Whether another case has its input, and so might have had its model calls."""
    has_calls = target.step.gives_answer and not plan.evidence.calls.is_empty()
    return has_calls and target.case.input_digest in plan.equal_inputs


def _is_program_without_log(step: PlannedStep, previous: Previous) -> bool:
    """Whether a command with no `inputs` was last built in format 1."""
    unlogged = previous.prefix is None and previous.reusable
    return unlogged and bool(step.action.command) and not step.logs.declared.narrows


def opaque_advice(step: PlannedStep, read: Read) -> str:
    """Says why a step depends on the whole repository, and how to narrow that."""
    what = _OPAQUE_BECAUSE.get(read.kind, f"imported {read.name},")
    return (
        f"{step.spec.title} {what} whose reads cannot be seen, so any file may matter. "
        "List what it reads under `inputs`."
    )


def differences(now: Parts, before: Parts, labels: dict[str, str]) -> list[str]:
    changes = []
    for name in now | before:
        new, old, label = now.get(name), before.get(name), labels.get(name, name.removeprefix(FILE))
        if new == old or name == KEY_ORDER:
            continue
        if new is None or old is None:
            changes.append(f"{label} {'removed' if new is None else 'added'}")
        elif new.startswith("#") or old.startswith("#"):
            changes.append(f"{label} changed")
        else:
            changes.append(f"{label} changed ({old} → {new})")
    # That part changes with any value too. An older run lacks it.
    if not changes and before.get(KEY_ORDER, now.get(KEY_ORDER)) != now.get(KEY_ORDER):
        return [f"{KEY_ORDER} changed"]
    return changes


def describe_change(read: Read, now: str) -> str:
    kind, name, before = read
    if kind in ("env", "mentioned", "setting", "secret"):
        name = f"${name}"
    if before == UNTRACKED:
        return f"{name} is no longer left out"
    if kind == "import":
        return f"import {name.removeprefix('./').replace('/', '.')} changed ({before} → {now})"
    if kind in _SENTENCES:
        return _SENTENCES[kind].format(name=name, before=before, now=now)
    if ABSENT in (before, now) and not name.startswith("$"):
        return f"{name} {'removed' if now == ABSENT else 'added'}"
    if kind == "probe":
        return f"{name} is now {now}"
    return f"{name} changed"


def _own_changes(now: Parts, before: Parts) -> list[str]:
    changes = []
    if now.get(NOT_JUDGED) != before.get(NOT_JUDGED):
        return ["`requires` changed, or the verdict of a criterion in it"]
    for name in now | before:
        new, old = now.get(name, ""), before.get(name, "")
        if new == old:
            continue
        if name == "id" or without_order(new) != without_order(old):
            changes.append(f"{name} changed")
        elif old != without_order(old):  # An older result lacks the order.
            changes.append(f"{KEY_ORDER} in {name} changed")
    return changes


def summarise(changes: Sequence[str]) -> str:
    unique = list(dict.fromkeys(changes))
    rest = len(unique) - _MOST_NAMED
    named = ", ".join(unique[:_MOST_NAMED])
    return f"{named} and {rest:,} more" if rest > 0 else named
