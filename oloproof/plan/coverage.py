"""What a plan's freshness rests on, and what it cannot see."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oloproof.core.file_state import ABSENT, UNTRACKED
from oloproof.core.records import Read
from oloproof.plan.assumptions import OPAQUE
from oloproof.plan.causes import opaque_advice, summarise
from oloproof.plan.declared import FILE
from oloproof.plan.plan import Plan
from oloproof.plan.read_logs import ReadLogLengths
from oloproof.plan.snapshot import PATHS
from oloproof.plan.targets import PlannedStep
from oloproof.plan.walking import walk

_MODEL_LIBRARIES = {"openai", "anthropic", "litellm", "vertexai", "cohere", "mistralai", "ollama"}
_GROUPS = {"module": "modules", "folder": "folders", "entries": "folders", "probe": "probes"}


class Tracked(NamedTuple):
    """What a step's results are known to depend on, by kind."""

    modules: list[str]
    files: list[str]
    folders: list[str]
    probes: list[str]  # Paths of which the code only asked whether they exist.
    variables: list[str]
    packages: list[str]
    secrets_left_out: list[str]


def tracked(plan: Plan, traces: Mapping[str, ReadLogLengths]) -> Tracked:
    found: dict[str, set[str]] = {name: set() for name in Tracked._fields}
    declared = {part for step in plan.every_step.values() for part in step.logs.declared.parts}
    for part in declared:
        found["files" if part.startswith(FILE) else "variables"].add(part.removeprefix(FILE))
    found["files"].update(map(plan.workspace.name_of, plan.workspace.texts))
    written = plan.workspace.secrets_in(plan.columns[0].action.section.document.text)
    found["secrets_left_out"] = {f"${name}" for name in written} - declared
    for kind, name, digest in _reads(plan, traces):
        if digest == UNTRACKED:
            continue
        if kind in PATHS:
            found[_GROUPS.get(kind, "files")].add(name)
        elif kind in ("env", "setting"):
            found["variables"].add(f"${name}")
        elif kind == "secret" and f"${name}" not in declared:
            found["secrets_left_out"].add(f"${name}")
        elif kind == "python":
            found["packages"].add(f"Python {digest}")
        elif kind == "import" and digest != ABSENT:
            found["packages"].update(
                v for v in digest.split(", ") if v.partition(" ")[2][:1].isdigit()
            )
    found["probes"] -= found["modules"] | found["files"] | found["folders"]
    return Tracked(**{name: sorted(values) for name, values in found.items()})


def blind_spots(plan: Plan, traces: Mapping[str, ReadLogLengths]) -> list[str]:
    """Notes on what cannot be seen, and on what is assumed in its place."""
    steps = plan.every_step
    warnings = [
        f"`inputs` names '{pattern}', which matches no file."
        for step in steps.values()
        for pattern in step.logs.declared.unmatched
    ]
    warnings += [caution for step in steps.values() for caution in step.action.cautions()]
    for step_name, reach in traces.items():
        step = steps[step_name]
        own = step.logs
        snapshot, declared = own.snapshot, own.declared
        reads = [*own.reads(reach)]
        if not declared.narrows:
            warnings += [opaque_advice(step, read) for read in reads if read.kind in OPAQUE][:1]
        warnings += _remote_stores(plan, step, reads)
        for kind, name, _ in reads:
            if kind == "written":
                left_out = snapshot.leaves_out(Read("file", name, ""))
                if not (left_out or snapshot.is_systems_exclusion(name)):
                    warnings.append(rewritten_warning(name))
            elif kind == "outside" and not declared.absolute:
                warnings.append(
                    f"{step.spec.title} read {name}, which is outside the project and not "
                    "tracked. If it can change an answer, list it under `inputs`."
                )
            elif kind == "copied" and not declared.variables:
                warnings.append(
                    f"{step.spec.title} copied the environment, so only the variables that its "
                    "code or the dotenv file mentions are tracked. List any others under `env`."
                )
    return list(dict.fromkeys(warnings))


def _remote_stores(plan: Plan, step: PlannedStep, reads: list[Read]) -> list[str]:
    """A note on the services that the system used, unless something stands for their state."""
    is_covered = step.action.fingerprint or any(each.outputs.variable for each in plan.graph.steps)
    used = sorted({read.name for read in reads if read.kind in ("host", "driver")})
    if is_covered or not (used and step.gives_answer):
        return []
    return [
        f"{step.spec.title} used {summarise(used)}, whose state cannot be seen. If a change there "
        "can change an answer, add a `fingerprint`, which asks for that state on every run."
    ]


def unseen_calls(
    plan: Plan, steps: Sequence[str], traces: Mapping[str, ReadLogLengths]
) -> list[str]:
    """A note for each of these steps that should have called a model, and was seen to call none."""
    notes = []
    for step in map(plan.steps.__getitem__, steps):
        reads = step.logs.reads(traces[step.name])
        imported = {name for kind, name, digest in reads if kind == "import" and digest != ABSENT}
        if libraries := sorted(imported & _MODEL_LIBRARIES, key=lambda name: name == "litellm"):
            notes.append(
                f"No model calls seen, although {step.spec.title.lower()} imports {libraries[-1]}. "
                "A call from native code, gRPC or a subprocess is neither counted nor replayed."
            )
        elif step.action.command and step.is_observed:
            notes.append(
                "No model calls seen. A program is observed only if it takes its model's address "
                "from OPENAI_BASE_URL, OPENAI_API_BASE or ANTHROPIC_BASE_URL, and lets no dotenv "
                "file override that."
            )
    return notes


def paths_read(plan: Plan, traces: Mapping[str, ReadLogLengths]) -> set[str]:
    """Every file and folder whose change could make a target stale, by its full path."""
    found = tracked(plan, traces)
    names = {*found.modules, *found.files, *found.folders, *found.probes}
    names.update(plan.workspace.python_path)
    names.update(n for step in plan.every_step.values() for n in step.logs.declared.files)
    for step, reach in traces.items():
        own = plan.every_step[step].logs
        files = [*own.declared.files]
        if any(read.kind == "repository" for read in own.reads(reach, assumed=True)):
            files += own.assumptions.repository.statuses
        for read in own.reads(reach, assumed=True):
            if read.kind in ("module", "file"):
                names.add(read.name)
            elif read.kind == "package source":
                files += [name for name, _ in walk(own.workspace, own.workspace.path_of(read.name))]
        names.update(files, map(os.path.dirname, files))
    written = {name for step in plan.columns for name in step.logs.rewritten}
    return {plan.workspace.path_of(name) for name in names - written}


def rewritten_warning(name: str) -> str:
    return (
        f"Your code both reads and writes {name}, so each run may make the next one stale. "
        f'If it cannot change an answer, leave it out with `inputs: ["!{name}"]`.'
    )


def _reads(plan: Plan, traces: Mapping[str, ReadLogLengths]) -> Iterator[Read]:
    for step, reach in traces.items():
        own = plan.every_step[step].logs
        yield from own.reads(reach)
        for read in own.reads(reach, assumed=True):
            yield from (Read("env", name, "") for name in own.assumptions.variables_in(read))
