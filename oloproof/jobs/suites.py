"""Finds the suites that one command is to cover."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from oloproof.config.interpreters import is_environment
from oloproof.config.workspace import repository_of
from oloproof.core.git import git
from oloproof.errors import UsageError
from oloproof.jobs.project import CONFIG, CONFIG_NAMES
from oloproof.store.runs import steps_back

_NOT_SEARCHED = {".git", ".oloproof", "node_modules", "site-packages", "__pycache__"}
_WORKFLOWS = ".github/workflows"  # The workflow that `init` writes is called oloproof.yml too.


def suites_below(folder: Path) -> list[Path]:
    """Every oloproof.yaml, except in installed packages and in what git ignores."""

    def walk() -> Iterator[Path]:
        for place, inner, files in os.walk(folder, onerror=_refuse):
            kept = (name for name in sorted(inner) if name not in _NOT_SEARCHED)
            inner[:] = [name for name in kept if not is_environment(Path(place, name))]
            if not place.endswith(_WORKFLOWS):
                yield from [Path(place, name) for name in CONFIG_NAMES if name in files][:1]

    return [path for path in walk() if not git(path.parent, "check-ignore", path.name)]


def chosen_suites(configs: Sequence[Path], everything: bool) -> list[Path]:
    """Those named with --config and then those that --all finds, each once."""
    found = suites_below(Path()) if everything else []
    if everything and not found:
        raise UsageError(f"there is no {CONFIG} here or below. Start one with `oloproof init`.")
    named = (path / CONFIG if path.is_dir() else path for path in configs)
    by_place: dict[Path, Path] = {}
    for path in (*named, *found):
        by_place.setdefault(path.parent.resolve() / path.name, path)
    return [*by_place.values()]


def label_of(config: Path) -> str:
    """A suite's name among several: its folder, or its file if that has a name of its own."""
    path = os.path.relpath(config)
    return (os.path.dirname(path) if config.name == CONFIG else "") or path


def require_common_baseline(baseline: str | None) -> None:
    if baseline is not None and steps_back(baseline) is None and not baseline.startswith("git:"):
        raise UsageError(
            "a run belongs to one suite. For several, use --baseline git:REF or latest."
        )


def baseline_for(config: Path, baseline: str | None) -> tuple[str | None, str]:
    """One suite's baseline, and a note if it has none because it is new since that commit.

    A suite that was moved would look new and escape its comparison, so that is refused.
    """
    if baseline is None or not baseline.startswith("git:") or not config.is_file():
        return baseline, ""
    from oloproof.jobs.git import resolve

    repository = repository_of(config.parent.resolve())
    commit = resolve(repository, baseline.removeprefix("git:"))
    if git(config.parent, "rev-parse", "--verify", "--quiet", f"{commit}:./{config.name}"):
        return baseline, ""
    names = (git(repository, "ls-tree", "-r", "-z", "--name-only", commit) or "").split("\0")
    for name in names:
        is_suite = Path(name).name in (*CONFIG_NAMES, config.name) and _WORKFLOWS not in name
        if is_suite and not (repository / name).is_file():
            raise UsageError(
                f"{baseline} has {name}, which is gone, and not this suite. A suite that has "
                "moved cannot be compared. Move it in a change of its own, and merge that by hand."
            )
    return None, f"{baseline} does not have this suite yet, so only release.yaml is decided."


def suites_gone(baseline: str | None) -> list[str]:
    """The suites at or below this folder that a git baseline has, and the working tree does not."""
    if baseline is None or not baseline.startswith("git:"):
        return []
    listed = (
        git(Path(), "ls-tree", "-r", "-z", "--name-only", "--end-of-options", baseline[4:]) or ""
    )
    paths = (Path(name) for name in listed.split("\0") if _WORKFLOWS not in name)
    return [label_of(path) for path in paths if path.name in CONFIG_NAMES and not path.is_file()]


def _refuse(error: OSError) -> None:
    if not git(Path(error.filename).parent, "check-ignore", Path(error.filename).name):
        raise UsageError(
            f"--all cannot look in {error.filename}: {error.strerror}. "
            "Name each suite with --config."
        )
