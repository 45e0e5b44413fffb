"""A config file, and the `.oloproof/` folder beside it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from oloproof.build.interrupts import Interrupts
from oloproof.config.document import Document, load_document
from oloproof.config.workspace import repository_of
from oloproof.core.experiments import Experiment
from oloproof.core.runs import Run, RunStatus
from oloproof.core.sent import SentFunction
from oloproof.errors import Problems, UsageError
from oloproof.store.cache import ActionCache
from oloproof.store.comparisons import StoredComparison
from oloproof.store.evidence import Evidence
from oloproof.store.folder import NAME, Folder
from oloproof.store.runs import abandoned, matching, only

CONFIG = "oloproof.yaml"
CONFIG_NAMES = (CONFIG, "oloproof.yml")
_KINDS = {"cmp": "comparison", "exp": "experiment"}


class Inline(NamedTuple):
    """A config that `oloproof.evaluate` made. It is in no file."""

    text: str
    functions: Mapping[str, SentFunction]


def is_inline(config_name: str) -> bool:
    return config_name.startswith("evaluate(")


class Project(ExitStack):
    """A suite's folder, with its store and its action cache."""

    def __init__(self, config: Path | None, inline: Inline | None = None) -> None:
        super().__init__()
        found = config if config and inline else _find(config)
        self.inline = inline
        self.root = found.parent.resolve()
        self.config = self.root / found.name
        # A folder with no config file has only the runs of `evaluate`, whatever their names.
        self._suite = found.name if inline or found.is_file() else None
        self.folder = Folder(self.root)
        self.interrupts = Interrupts()  # Whoever handles signals fires these.
        self.has_pulled = False  # The team's cache is asked once for each command.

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
        if self.inline:
            return None
        path = self.root / name
        return next((p for p in (path, path.with_suffix(".yml")) if os.path.lexists(p)), None)

    def document(self, problems: Problems) -> Document:
        """The config, checked against its schema."""
        if self._suite is None:
            raise _no_config()
        if self.inline is None:
            return load_document(self.config, "oloproof", self.cache, problems)
        document = load_document(self.config, "oloproof", self.cache, problems, self.inline.text)
        return replace(document, functions=self.inline.functions)

    def note_outputs(self, *paths: Path | None) -> None:
        """Remember the files that a command writes, so that they are not taken for inputs."""
        repository = repository_of(self.root)
        for path in filter(None, paths):
            if path.resolve().is_relative_to(repository):
                self.evidence.logs.add_output(os.path.relpath(path.resolve(), self.root))

    def run(self, name: str, *, any_suite: bool = False, or_partial: bool = False) -> Run:
        """Find a run by name. `latest` is this suite's, or with `any_suite` the folder's."""
        config = None if any_suite else self._suite
        return self._as_it_stands(self.evidence.runs.find(name, config, or_partial))

    def runs(self) -> Iterator[Run]:
        """This suite's runs, newest first. Other configs in the folder share the store."""
        return map(self._as_it_stands, self.evidence.runs.newest_first(self._suite))

    def run_ids(self) -> list[str]:
        return self.evidence.runs.ids(self._suite)

    def comparisons(self) -> list[StoredComparison]:
        """The comparisons whose candidate is of this suite, newest first."""
        own = set(self.run_ids())
        return [c for c in self.evidence.comparisons.newest_first() if c.candidate in own]

    def experiments(self) -> list[Experiment]:
        """This suite's experiments, newest first."""
        own = set(self.run_ids())
        stored = self.evidence.experiments.newest_first()
        return [each for each in stored if own.issuperset(each.runs.values())]

    def is_other_suite(self, config: str) -> bool:
        """Whether this is the name of another config that is still in the folder."""
        return config != self.config.name and (self.root / config).is_file()

    def history(self, variant: str | None = None, any_variant: bool = False) -> list[Run]:
        """Recent builds of this config's own system, or of one variant, newest first."""
        runs = self.evidence.runs
        found = islice(self.runs(), 8)
        if not any_variant:
            found = islice((r for r in runs.of_variant(variant) if r.config == self.config.name), 8)
        return [run for run in found if run.chunks and not run.baseline_ref]

    def record(self, name: str) -> Run | StoredComparison | Experiment:
        """Find a run, a comparison or an experiment. `cmp` and `exp` are this suite's newest."""
        if (prefix := name.rstrip("_")) in _KINDS:
            own = self.comparisons() if prefix == "cmp" else self.experiments()
            only(name, [each.id for each in own[:1]], _KINDS[prefix])
            return own[0]
        evidence = self.evidence
        stored: list[StoredComparison | Experiment] = [
            *evidence.comparisons.newest_first(),
            *evidence.experiments.newest_first(),
        ]
        records = {each.id: each for each in stored}
        if not (found := matching(name, [*records])):
            if kind := _KINDS.get(name.partition("_")[0]):
                only(name, found, kind)
            return self.run(name, or_partial=True)
        return records[only(name, found + matching(name, evidence.runs.ids()), "record")]

    def _as_it_stands(self, run: Run) -> Run:
        if run.status != RunStatus.RUNNING or self.folder.is_building():
            return run
        run = self.evidence.runs.load(run.id)  # It may have ended just now.
        return abandoned(run) if run.status == RunStatus.RUNNING else run


def _find(config: Path | None) -> Path:
    if config is not None:
        path = config / CONFIG if config.is_dir() else config
        if not (path.is_file() or (config.is_dir() and (config / NAME).is_dir())):
            raise UsageError(f"there is no file {path}. Check the path given to --config.")
        return path
    here = Path.cwd()
    for folder in (here, *here.parents):
        for path in (folder / name for name in CONFIG_NAMES):
            if path.is_file():
                return path
    if (here / NAME).is_dir():
        return here / CONFIG
    raise _no_config()


def _no_config() -> UsageError:
    return UsageError(
        f"there is no {CONFIG} here or in a parent folder. "
        "Start one with `oloproof init`, or name it with --config."
    )
