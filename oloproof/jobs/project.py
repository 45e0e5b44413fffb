"""A config file, and the `.oloproof/` folder beside it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path

from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run, RunStatus
from oloproof.errors import UsageError
from oloproof.store.cache import ActionCache
from oloproof.store.comparisons import StoredComparison
from oloproof.store.evidence import Evidence
from oloproof.store.folder import Folder
from oloproof.store.runs import abandoned, matching, only

CONFIG = "oloproof.yaml"


class Project(ExitStack):
    def __init__(self, config: Path | None) -> None:
        super().__init__()
        found = _find(config)
        self.root = found.parent.resolve()
        self.config = self.root / found.name
        self.folder = Folder(self.root)

    @cached_property
    def cache(self) -> ActionCache:
        self.folder.create()
        self.callback((cache := ActionCache(self.folder.cache)).close)
        return cache

    @cached_property
    def evidence(self) -> Evidence:
        self.folder.create()
        self.callback((evidence := Evidence(self.folder.evidence)).close)
        return evidence

    @contextmanager
    def locked(self, notice: Callable[[str], None]) -> Iterator[None]:
        waiting = "Another build is running in this project. Waiting for it, to reuse its work."
        with self.folder.locked(lambda: notice(waiting)):
            self.evidence.runs.bury_abandoned()
            yield

    def beside(self, name: str) -> Path | None:
        """A file such as release.yaml, if the project has it."""
        path = self.root / name
        return next((p for p in (path, path.with_suffix(".yml")) if os.path.lexists(p)), None)

    def run(self, name: str) -> Run:
        return self._as_it_stands(self.evidence.runs.find(name))

    def runs(self) -> Iterator[Run]:
        return map(self._as_it_stands, self.evidence.runs.newest_first())

    def history(self, variant: str | None = None, any_variant: bool = False) -> list[Run]:
        """Recent builds of this config's own system, or of one variant, newest first."""
        runs = self.evidence.runs
        found = runs.newest_first() if any_variant else runs.of_variant(variant)
        return [
            r
            for r in islice(found, 8)
            if r.config == self.config.name and r.chunks and not r.baseline_ref
        ]

    def record(self, name: str) -> Run | StoredComparison | Experiment:
        """An id shows its kind. `cmp` and `exp` alone are the newest of theirs."""
        evidence = self.evidence
        stored: list[StoredComparison | Experiment] = [
            *evidence.comparisons.newest_first(),
            *evidence.experiments.newest_first(),
        ]
        records = {each.id: each for each in stored}
        if not (found := matching(name, [*records])):
            if kind := {"cmp": "comparison", "exp": "experiment"}.get(name.partition("_")[0]):
                only(name, found, kind)
            return self.run(name)
        if name.rstrip("_") in ("cmp", "exp"):
            return records[found[0]]
        return records[only(name, found + matching(name, evidence.runs.ids()), "record")]

    def _as_it_stands(self, run: Run) -> Run:
        if run.status != RunStatus.RUNNING or self.folder.is_building():
            return run
        run = self.evidence.runs.load(run.id)  # It may have ended just now.
        return abandoned(run) if run.status == RunStatus.RUNNING else run


def _find(config: Path | None) -> Path:
    if config is not None:
        path = config / CONFIG if config.is_dir() else config
        if not path.is_file():
            raise UsageError(f"there is no file {path}. Check the path given to --config.")
        return path
    here = Path.cwd()
    for folder in (here, *here.parents):
        for path in (folder / CONFIG, folder / "oloproof.yml"):
            if path.is_file():
                return path
    raise UsageError(
        f"there is no {CONFIG} here or in a parent folder. "
        "Start one with `oloproof init`, or name it with --config."
    )
