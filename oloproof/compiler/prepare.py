"""Compiles a system's `prepare` list, and refuses outputs that it would be unsafe to replace."""

import os
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from itertools import combinations, product

from oloproof.compiler.inputs import command_paths, declared_inputs
from oloproof.compiler.ordering import find_cycle, in_order
from oloproof.config.document import Section, require_unique
from oloproof.config.workspace import Workspace
from oloproof.core.file_state import is_inside
from oloproof.core.git import git
from oloproof.errors import Problems, suggest
from oloproof.systems.base import System
from oloproof.systems.prepare import Prepare


def load_prepare(system: Section, workspace: Workspace) -> tuple[Prepare, ...]:
    """The steps in the order in which they run, each with its `needs`."""
    problems, steps = Problems(), []
    for section in system.children("prepare"):
        with problems.collect():
            steps.append(step := Prepare(section, workspace))
            _check_outputs(step)
    # Two names that differ only in case, or in - and _, would share a variable.
    names = ((step.name.lower().replace("-", "_"), step.section, "name") for step in steps)
    require_unique(names, problems)
    for first, second in combinations(steps, 2):
        with problems.collect():
            _refuse_overlap(first, second, f"prepare:{first.name}", "Give each step its own.")
    problems.raise_any()
    by_name = {step.name: step for step in steps}
    for step in steps:
        step.needs = _needs(step, by_name)
    needs = {step.name: step.needs for step in steps}
    if cycle := find_cycle(needs):
        message = f"these prepare steps need one another: {' → '.join(cycle)}"
        raise by_name[cycle[0]].section.error("needs", message, "Remove one of those links.")
    return tuple(by_name[name] for name in in_order(needs))


def check_variants(variants: Mapping[str, System]) -> None:
    """An experiment runs its variants side by side, so one output cannot serve two recipes."""
    makers: dict[object, tuple[str, Prepare]] = {}
    for name, system in variants.items():
        for step in system.prepare:
            makers.setdefault(_recipe(step, system.prepare), (name, step))
    for (name, first), (_, second) in combinations(makers.values(), 2):
        owner = f"a different step, in the variant '{name}'"
        _refuse_overlap(first, second, owner, "Give each variant's step an output of its own.")


def refuse_early_reads(steps: Iterable[Prepare], paths: Iterable[object]) -> None:
    """These files are read as the config is compiled, which is before any step runs."""
    for step, path in product(steps, paths):
        if is_inside(name := step.workspace.name_of(str(path)), step.outputs):
            message = f"{name} is read before any step runs, so it cannot be among the outputs"
            raise step.section.error("outputs", message, "Keep that file elsewhere, in git.")


def _check_outputs(step: Prepare) -> None:
    section, workspace = step.section, step.workspace
    if step.options.external == bool(step.outputs):
        trouble = "an external step has no outputs" if step.outputs else "this step makes nothing"
        hint = "List the paths that it makes under `outputs`, or write `external: true`."
        raise section.error("outputs", trouble, hint)
    for name in step.outputs:
        path = workspace.path_of(name)
        places = (path, os.path.realpath(path)) if workspace.original is None else (path,)
        if any(mark in name for mark in "*?"):
            trouble, hint = "is a glob", "Name the file, or a folder that holds only outputs."
        elif not all(is_inside(place, [str(workspace.repository)]) for place in places):
            trouble, hint = "is outside the repository", "Keep it inside, or use `external: true`."
        elif workspace.root.is_relative_to(path) or {".git", ".oloproof"} & set(name.split("/")):
            trouble, hint = "holds more than the step makes", "Name a folder of its own."
        elif workspace.original is None and _is_tracked(workspace, path):
            trouble = "is tracked by git, and a prepare step replaces its outputs"
            hint = f"Run `git rm -r --cached {name}`, and add it to .gitignore."
        else:
            continue
        raise section.error("outputs", f"the output '{name}' {trouble}", hint)


def _is_tracked(workspace: Workspace, path: str) -> bool:
    return bool(git(workspace.repository, "--literal-pathspecs", "ls-files", "--", path))


def _refuse_overlap(first: Prepare, second: Prepare, owner: str, hint: str) -> None:
    for ours, theirs in product(second.outputs, first.outputs):
        if is_inside(ours, [theirs]) or is_inside(theirs, [ours]):
            message = f"the output '{ours}' overlaps '{theirs}', which is made by {owner}"
            raise second.section.error("outputs", message, hint)


def _needs(step: Prepare, steps: Mapping[str, Prepare]) -> tuple[str, ...]:
    """Those that it names, and those whose outputs are in its `inputs` or its command."""
    for name in step.options.needs:
        if name not in steps:
            raise step.section.error("needs", f"there is no step '{name}'", suggest(name, steps))
    paths = [*map(step.workspace.path_of, declared_inputs(step).patterns), *command_paths(step)]
    earlier, patterns = (
        [*steps.values()][: [*steps].index(step.name)],
        declared_inputs(step).patterns,
    )
    implied = (
        other.name
        for other in steps.values()
        if other is not step
        if any(is_inside(step.workspace.name_of(path), other.outputs) for path in paths)
        or (other in earlier and any(map(partial(_may_cover, other.outputs), patterns)))
    )
    return tuple(dict.fromkeys([*step.options.needs, *implied]))


def _may_cover(outputs: Sequence[str], pattern: str) -> bool:
    """Whether a glob can match something among these outputs, whatever they come to hold."""
    wanted = os.path.normpath(pattern).split("/")
    depth = wanted.index("**") if "**" in wanted else len(wanted)
    return wanted == ["."] or any(
        all(map(fnmatchcase, output.split("/"), wanted[:depth])) for output in outputs
    )


def _recipe(step: Prepare, steps: Sequence[Prepare]) -> object:
    """Equal for two variants' steps if they, and all that they need, are written alike."""
    earlier = [each for each in steps if each.name in step.needs]
    own = (sorted(step.identity().items()), declared_inputs(step), step.workspace.ignored_paths)
    return repr([own, [_recipe(each, steps) for each in earlier]])
