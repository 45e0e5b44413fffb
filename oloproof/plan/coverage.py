"""What a plan's freshness rests on, and what it cannot see."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from oloproof.core.records import Read
from oloproof.core.runs import SYSTEM
from oloproof.plan.causes import describe_change
from oloproof.plan.declared import FILE
from oloproof.plan.plan import Plan
from oloproof.plan.snapshot import PATHS, Snapshot
from oloproof.plan.traces import Reach
from oloproof.worker.child.fingerprints import ABSENT, UNTRACKED

_DECLARE = "Name what it depends on under the system's `inputs` or `env`, or set a `version`."


class Tracked(NamedTuple):
    modules: list[str]
    files: list[str]
    folders: list[str]
    variables: list[str]
    packages: list[str]
    secrets_left_out: list[str]


def tracked(plan: Plan, traces: Mapping[str, Reach]) -> Tracked:
    found: dict[str, set[str]] = {name: set() for name in Tracked._fields}
    for part in plan.declared.parts:
        found["files" if part.startswith(FILE) else "variables"].add(part.removeprefix(FILE))
    root = plan.suite.workspace.root
    found["files"].update(os.path.relpath(path, root) for path in plan.suite.workspace.texts)
    for kind, name, digest in _reads(plan, traces):
        if digest == UNTRACKED:
            continue
        if kind in PATHS:
            found[{"module": "modules", "folder": "folders"}.get(kind, "files")].add(name)
        elif kind in ("env", "setting"):
            found["variables"].add(f"${name}")
        elif kind == "secret" and f"${name}" not in plan.declared.parts:
            found["secrets_left_out"].add(f"${name}")
        elif kind == "python":
            found["packages"].add(f"Python {digest}")
        elif kind == "import" and digest != ABSENT:
            found["packages"].update(
                v for v in digest.split(", ") if v.partition(" ")[2][:1].isdigit()
            )
    return Tracked(**{name: sorted(values) for name, values in found.items()})


def blind_spots(plan: Plan, traces: Mapping[str, Reach]) -> list[str]:
    """Warnings about what could change an answer without making it stale."""
    system = plan.suite.system
    declared = system.version is not None or system.section["env"] or system.declared_inputs()
    warnings = [f"`inputs` names '{p}', which matches no file." for p in plan.declared.unmatched]
    if "env_file" in plan.suite.top and not plan.suite.workspace.env_file.exists():
        warnings.append(f"`env_file` names '{plan.suite.top['env_file']}', which is not there.")
    warnings += system.cautions(bool(declared))
    for step, reach in traces.items():
        who = "The system" if step == SYSTEM else f"The evaluator `{step}`"
        for kind, name, _ in plan.traces[step].reads(reach):
            if kind == "written" and not plan.traces[step].snapshot.leaves_out(
                Read("file", name, "")
            ):
                warnings.append(_rewritten(name))
            elif (step == SYSTEM and declared) or kind not in _UNSEEN:
                continue
            else:
                advice = _DECLARE if step == SYSTEM else "After a change there, use --force."
                warnings.append(f"{who} {_UNSEEN[kind].format(name)}. {advice}")
    return list(dict.fromkeys(warnings))


_UNSEEN = {
    "subprocess": "started a subprocess, whose reads cannot be seen",
    "native": "imported {}, which reads its files where they cannot be seen",
    "outside": "read {}, which is outside the project and not tracked",
}


class Drift(NamedTuple):
    changes: list[str]  # Inputs that changed under the build, so that its answers may be mixed.
    warnings: list[str]


def drift(plan: Plan, traces: Mapping[str, Reach]) -> Drift:
    """Look again, at the end of a build, at everything that its results rest on."""
    own = {name for each in plan.traces.values() for name in each.rewritten}
    changes = [
        f"{name} changed" for name in plan.declared.touched(thorough=True) if name not in own
    ]
    warnings = []
    for workspace in dict.fromkeys(each.workspace for each in plan.traces.values()):
        snapshot = Snapshot(workspace)
        here = {
            step: reach
            for step, reach in traces.items()
            if plan.traces[step].workspace is workspace
        }
        for read in dict.fromkeys(_reads(plan, here)):
            if snapshot.holds(read):
                continue
            if read.name in own:
                warnings.append(_rewritten(read.name))
            else:
                changes.append(describe_change(read, snapshot.digest(read.kind, read.name)))
        changes += [
            f"{os.path.relpath(p, workspace.root)} changed" for p in workspace.rewritten_texts()
        ]
    return Drift(changes, warnings)


def paths_read(plan: Plan, traces: Mapping[str, Reach]) -> set[str]:
    """Every file and folder whose change could make a target stale, by its full path."""
    found = tracked(plan, traces)
    names = {*found.modules, *found.files, *found.folders, *plan.suite.workspace.python_path}
    names |= {os.path.dirname(part.removeprefix(FILE)) for part in plan.declared.parts}
    own = plan.traces[SYSTEM].rewritten
    return {plan.suite.workspace.path_of(name) for name in names - own}


def _reads(plan: Plan, traces: Mapping[str, Reach]) -> Iterator[Read]:
    for step, reach in traces.items():
        yield from plan.traces[step].reads(reach)


def _rewritten(name: str) -> str:
    return (
        f"Your code both reads and writes {name}, so each run may make the next one stale. "
        f'If it cannot change an answer, leave it out with `inputs: ["!{name}"]`.'
    )
