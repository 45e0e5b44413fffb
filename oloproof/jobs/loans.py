"""Names what a git baseline borrows from the working tree, one read at a time."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from oloproof.compiler.inputs import declared_inputs
from oloproof.config.sharing import shared_matcher
from oloproof.core import filenames
from oloproof.core.borrowing import Borrowed, Loan
from oloproof.core.file_state import ABSENT, FOLDER, is_inside
from oloproof.core.records import Read
from oloproof.jobs import git
from oloproof.jobs.branch import Branch
from oloproof.plan import installed, mentions
from oloproof.plan.assumptions import OPAQUE
from oloproof.plan.declared import Declared
from oloproof.plan.repository import Repository
from oloproof.plan.snapshot import NO_VARIABLES, PATHS, Snapshot
from oloproof.plan.walking import walk
from oloproof.store.logs import Logs
from oloproof.systems.base import System
from oloproof.worker.interpreter import probe

_SCRIPTS = ("package.json", "Makefile", "Procfile", "justfile")


class Loans:
    """Finds what a baseline borrows.

    `old` is the commit's system, in its copy, and `new` is today's.
    """

    def __init__(
        self, old: System, new: System, branch: Branch, links: list[Path], logs: Logs
    ) -> None:
        self._old, self._new = old, new
        self._copy, self._today = old.workspace, new.workspace
        self._branch = branch
        self._logs = logs
        self._links = [self._copy.name_of(link) for link in links]
        self._snapshot = Snapshot(self._copy)
        self._is_shared = shared_matcher(self._today.shared_paths)

    @property
    def shares_files(self) -> bool:
        """Whether the copy has a link to data, which a store might lock."""
        is_litter, is_dotenv = self._snapshot.is_litter, self._snapshot.is_dotenv
        linked = any(not (is_litter(name) or is_dotenv(name)) for name in self._links)
        return linked or bool(self._today.shared_paths)

    def of_settings(self) -> Iterator[Borrowed]:
        """What the config alone shows to be borrowed."""
        yield from self._variables([*self._copy.named_in(self._old.section.document.text)])
        for action in (self._old, *self._old.prepare):
            yield from self._variables([*declared_inputs(action).variables])
        steps = (Declared(self._today, declared_inputs(step)) for step in self._old.prepare)
        for today in (self._branch.declared[1], *steps):
            for name in today.files:
                yield from self._outside(name, by_absolute_path=name in today.absolute)

    def of_answers(self) -> Iterator[Borrowed]:
        """A file of answers is the whole system, so it matters even if nothing else has changed."""
        for name in self._old.named_files:
            path = os.path.realpath(self._copy.path_of(name))
            if is_inside(path, [str(self._copy.repository)]):
                continue
            if not is_inside(path, [str(self._today.repository)]):
                yield from self._outside(path, by_absolute_path=True)
            elif not self._is_shared(borrowed := self._today.name_of(path)):
                yield Borrowed(Loan.IGNORED_FILE, borrowed)

    def of_read(self, read: Read, declared: Declared) -> Iterator[Borrowed]:
        """What one entry borrows, in the log of the step that has these declared inputs."""
        if read.kind in OPAQUE:
            yield from self._anything_ignored(declared)
            yield from self._used_by_a_process(read, declared)
        elif read.kind == "import":
            yield from self._imported_copies(read)
        elif read.kind in ("env", "setting"):
            yield from self._variables([read.name])
        elif read.kind == "copied":
            yield from self._mentioned_variables()
        elif read.kind in PATHS and read.digest != ABSENT:
            yield from self._ignored_file(read)

    def of_absences(self, reads: Iterable[Read]) -> Iterator[Borrowed]:
        """A baseline that lacks its own build output does badly, and so hides what was lost."""
        reads = [*reads]
        made = {read.name for read in reads if read.kind in ("made", "written", "writable")}
        names = sorted(
            {
                read.name
                for read in reads
                if read.kind in PATHS and read.digest == ABSENT and read.name not in made
                if not (self._snapshot.is_litter(read.name) or self._is_shared(read.name))
            }
        )
        yield from (
            Borrowed(Loan.ABSENT_FILE, name) for name in git.would_ignore(self._copy, names)
        )
        present = [name for name in names if os.path.exists(self._today.path_of(name))]
        yield from (each for name in present for each in self._outside(name))
        # An untracked file may be part of the change, or made from the rest of the change.
        untracked = [n for n in present if any(is_inside(u, [n]) for u in self._branch.untracked)]
        if not all(is_inside(name, untracked) for name in self._branch.changed):
            yield from (Borrowed(Loan.UNTRACKED_FILE, name) for name in untracked)

    def _outside(self, name: str, by_absolute_path: bool = False) -> Iterator[Borrowed]:
        path = self._today.path_of(name)
        inside = is_inside(path, [str(self._today.repository)])
        if not (inside or self._is_shared(name) or self._is_shared(path)):
            yield Borrowed(Loan.OUTSIDE_FILE, path if by_absolute_path else name)

    def _variables(self, patterns: list[str]) -> Iterator[Borrowed]:
        """The baseline inherits today's environment, which one of the branch's files may set."""
        for variable, file in self._branch.assigned_variables.items():
            used = any(fnmatchcase(variable, pattern) for pattern in patterns)
            if used and self._snapshot.is_setting(variable) and not self._is_shared(file):
                yield Borrowed(Loan.VARIABLE, file, variable)

    def _mentioned_variables(self) -> Iterator[Borrowed]:
        if self._branch.assigned_variables:
            names = mentions.variables(self._copy, Repository(self._copy, self._logs).listing)
            yield from self._variables([*names.intersection(self._branch.assigned_variables)])
            yield from self._variables([*self._copy.dotenv_variables()])

    def _is_harmless(self, name: str) -> bool:
        if self._is_shared(name) or self._today.is_env_file(name) or self._copy.is_env_file(name):
            return True
        return filenames.is_dotenv(name) and self._snapshot.digest("dotenv", name) == NO_VARIABLES

    def _ignored_file(self, read: Read) -> Iterator[Borrowed]:
        link = next((each for each in self._links if is_inside(read.name, [each])), None)
        if link is None or self._is_harmless(read.name):
            return
        if read.kind == "probe" and FOLDER in self._snapshot.digest("probe", read.name):
            return  # What is in the folder counts once it is read.
        if os.path.exists(self._copy.path_of(read.name)):
            yield Borrowed(Loan.IGNORED_FILE, link)

    def _anything_ignored(self, declared: Declared) -> Iterator[Borrowed]:
        """An opaque system may read any ignored file. Neither `inputs` nor `!` says otherwise."""
        repository = Repository(self._copy, self._logs)
        for link in self._links:
            path = self._copy.path_of(link)
            if self._is_shared(link) or self._snapshot.is_litter(link):
                continue
            names = [name for name, _ in walk(self._copy, path)] if os.path.isdir(path) else [link]
            if not all(map(self._is_harmless, set(names) - repository.unread(names))):
                yield Borrowed(Loan.MAYBE_READ, link)
        for name in (*declared.files, *self._branch.declared[0].files):
            if filenames.is_built_among_packages(name) and not self._is_shared(name):
                yield Borrowed(Loan.IGNORED_FILE, name)

    def _imported_copies(self, read: Read) -> Iterator[Borrowed]:
        for record, source, editable in self._installs:
            if not editable and read.digest.startswith(record.stem.replace("-", " ", 1)):
                yield from self._installed_copy(record.name.partition("-")[0], source)

    def _used_by_a_process(self, read: Read, declared: Declared) -> Iterator[Borrowed]:
        """Another process imports what it likes, and no import of its can be led to the copy."""
        if read.kind not in ("program", "subprocess"):
            return
        yield from self._mentioned_variables()
        yield from self._ways_back
        today = self._today
        sites = [*map(Path, probe(today).sites), *installed.python_sites(today, read.name)]
        if declared.workspace.prepared_python:
            sites = []
        for record, source, editable in installed.installs_from(today.repository, sites):
            if not (editable and installed.is_on_path(record, probe(today).search_path)):
                yield from self._installed_copy(record.name.partition("-")[0], source)
        files = [
            *declared.files,
            *declared_inputs(self._new).named,
            *self._branch.declared[1].files,
        ]
        for folder in set(installed.node_folders(today, files)) - set(self._copy.outputs):
            for name, source in installed.node_copies_from(today.repository, today.path_of(folder)):
                yield from self._installed_copy(name, source)

    @cached_property
    def _ways_back(self) -> list[Borrowed]:
        """The commit's scripts that lead into the working tree by its full path."""
        copy, repository = self._copy, self._today.repository
        found = []
        for name in git.files_holding(repository, str(repository), copy.commit):
            path = copy.repository / name
            if (filenames.is_source(name) or path.name in _SCRIPTS) and path.is_file():
                text = path.read_text("utf-8", "replace")
                if copy.relocated_text(text) != text and not self._is_shared(copy.name_of(path)):
                    found.append(Borrowed(Loan.WORKING_TREE, copy.name_of(path)))
        return found

    def _installed_copy(self, package: str, source: Path) -> Iterator[Borrowed]:
        """`shared` cannot vouch for a source that git shows to differ."""
        name = self._today.name_of(source)
        if self._branch.changes_under(name):
            yield Borrowed(Loan.CHANGED_COPY, name, package)
        elif not self._is_shared(name):
            yield Borrowed(Loan.INSTALLED_COPY, name, package)

    @cached_property
    def _installs(self) -> list[tuple[Path, Path, bool]]:
        sites = [*map(Path, probe(self._today).sites)]
        return [*installed.installs_from(self._today.repository, sites)]
