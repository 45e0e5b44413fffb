"""How the working tree differs from a baseline's commit, in the ways that bear on borrowing."""

import os
import re
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any

from oloproof.compiler.inputs import declared_inputs
from oloproof.config.settings import SystemSettings
from oloproof.config.workspace import Workspace
from oloproof.core import filenames
from oloproof.core.prepared import Prepared
from oloproof.graph.steps import DeclaredInputs
from oloproof.jobs import git
from oloproof.plan import installed
from oloproof.plan.declared import Declared
from oloproof.plan.repository import Repository
from oloproof.plan.snapshot import Snapshot
from oloproof.store.logs import Logs
from oloproof.systems.base import System
from oloproof.worker.interpreter import probe

_LARGEST_BYTES = 1_000_000
_PROSE = (".md", ".markdown", ".rst", ".adoc", ".html", ".ipynb", ".jsonl", ".csv")
_PIN = re.compile(r"(@?[A-Za-z][\w./-]*)(?:\[[\w,-]*\])?(?:\s?[=~><]=\s?|@[\^~]?)\d")
_ASSIGNMENT = re.compile(r"""\b([A-Z][A-Z0-9_]+)["']?\s*[:=?]|(?:ENV|ARG|name:)\s+([A-Z]\w+)""")
_SETS_UP_JOBS = re.compile(r"\.github/|\.circleci/|\.gitlab-ci|Dockerfile|compose|\.env\.\w*ample")
_DEVELOPMENT_TOOLS = (
    *("ruff", "black", "isort", "mypy", "pyright", "pylint", "flake8", "bandit"),
    *("pytest", "coverage", "codespell", "importlinter"),
)


class Branch:
    """The differences between a baseline's commit and the working tree.

    `old` is the commit's system, in its copy, and `new` is today's.
    """

    def __init__(self, old: System, new: System, logs: Logs) -> None:
        self._old, self._new = old, new
        self._copy, self._today = old.workspace, new.workspace
        self._logs = logs

    @cached_property
    def changed(self) -> list[str]:
        """The files that differ, but for litter, READMEs and the suites' own files."""
        today, copy = self._today, self._copy
        assert copy.commit is not None
        names = self._names(git.changed_since(today.repository, copy.commit)) + self.untracked
        configs = os.listdir(today.root) + self._names(
            git.files_named(today.repository, "*oloproof.y*ml")
        )
        unread = Repository(today, self._logs).unread(names + configs)
        unread -= {*self.declared[0].files, *self.declared[1].files}
        for step in (*self._old.prepare, *self._new.prepare):
            unread -= set(Declared(_without_outputs(step.workspace), declared_inputs(step)).files)
        if self._config_is_read_by_other_code():
            unread.discard(today.name_of(self._new.section.document.path))
        if git.is_untracked(today.repository, today.env_file):
            unread.add(today.name_of(today.env_file))
        is_litter = Snapshot(today).is_litter
        return [
            name
            for name in names
            if name not in unread and (not is_litter(name) or os.path.lexists(copy.path_of(name)))
        ]

    @cached_property
    def untracked(self) -> list[str]:
        """The files that git neither tracks nor ignores."""
        return self._names(git.untracked_files(self._today.repository))

    @cached_property
    def declared(self) -> tuple[Declared, Declared]:
        """The commit's files and today's, by the `inputs` of both sides."""
        both = DeclaredInputs(
            declared_inputs(self._old).patterns + declared_inputs(self._new).patterns
        )
        return Declared(_without_outputs(self._copy), both), Declared(
            _without_outputs(self._today), both
        )

    def changes_under(self, folder: str) -> bool:
        inside = filenames.matcher([folder if set(folder) - set("./") else "*"])
        return any(map(inside, self.changed))

    @cached_property
    def dependency_changes(self) -> list[str]:
        """The changed files that say which packages are installed."""
        return [*filter(self._changes_packages, self.changed)]

    @cached_property
    def assigned_variables(self) -> dict[str, str]:
        """Each variable that a changed line sets, as in a workflow, with that line's file."""
        found: dict[str, str] = {}
        # Each side is given its own `env_file`.
        for name in (name for name in self.changed if not self._today.is_env_file(name)):
            old, new = map(_variables_set_in, self._changed_lines(name))
            # A prompt has such lines too, so the variable must be set, or have just been unset.
            unset = old - new if _SETS_UP_JOBS.search(name) else set()
            found |= dict.fromkeys(sorted(unset | ((old | new) & self._today.environ.keys())), name)
        return found

    def _names(self, paths: list[str]) -> list[str]:
        return [self._today.name_of(self._today.repository / path) for path in paths]

    def _config_is_read_by_other_code(self) -> bool:
        """An ingest script may take its settings from the config's `system` block."""
        old, new = (each.section for each in (self._old, self._new))
        if SystemSettings(old).config == SystemSettings(new).config:
            return False
        naming = git.files_holding(self._today.repository, new.document.path.name)
        return any(map(filenames.is_source, naming))

    def _changes_packages(self, name: str) -> bool:
        if os.path.basename(name) == "pyproject.toml":
            return not self._only_tools_changed(name)
        return filenames.lists_dependencies(name) or self._pins_a_package(name)

    def _only_tools_changed(self, name: str) -> bool:
        def without_tools(settings: dict[str, Any]) -> dict[str, Any]:
            tools = dict(settings.get("tool", {}))
            return settings | {"tool": {n: tools[n] for n in tools if n not in _DEVELOPMENT_TOOLS}}

        try:
            old, new = map(tomllib.loads, self._texts(name))
            return old != new and without_tools(old) == without_tools(new)
        except (ValueError, TypeError):
            return False

    def _pins_a_package(self, name: str) -> bool:
        pinned = _PIN.findall("\n".join(self._changed_lines(name)))
        return any(_package_name(each) in self._installed for each in pinned)

    @cached_property
    def _installed(self) -> set[str]:
        today = self._today
        records = (record for site in probe(today).sites for record in Path(site).glob("*-info"))
        names = [record.name.partition("-")[0] for record in records]
        for folder in installed.node_folders(today, [*declared_inputs(self._new).named]):
            names += installed.node_packages(today.path_of(folder))
        return set(map(_package_name, names)) - {"oloproof", "pip"}

    def _changed_lines(self, name: str) -> list[str]:
        """The lines that only the commit has, and only the branch. Prose and code give none."""
        is_code = filenames.is_source(name) and not name.endswith((".sh", ".bash"))
        if is_code or name.endswith(_PROSE):
            return ["", ""]
        old, new = (set(text.splitlines()) for text in self._texts(name))
        return [
            "\n".join(line for line in lines if not line.lstrip().startswith("#"))
            for lines in (old - new, new - old)
        ]

    def _texts(self, name: str) -> list[str]:
        """The commit's text and today's. A file that is absent or large is empty."""
        paths = (Path(side.path_of(name)) for side in (self._copy, self._today))
        return [
            path.read_text("utf-8-sig", "replace")
            if os.access(path, os.R_OK) and path.is_file() and path.stat().st_size < _LARGEST_BYTES
            else ""
            for path in paths
        ]


def _without_outputs(workspace: Workspace) -> Workspace:
    return workspace.with_prepared([Prepared("", workspace.outputs)] if workspace.outputs else [])


def _variables_set_in(text: str) -> set[str]:
    return set(map("".join, _ASSIGNMENT.findall(text)))


def _package_name(written: str) -> str:
    return re.sub(r"[-_.]+", "-", written).lower()
