"""Finds what a git baseline borrows: anything that it uses and that its commit does not hold.

The branch may have changed such a thing, and the candidate would then be compared with itself.
"""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from oloproof.config.workspace import Workspace
from oloproof.core import filenames
from oloproof.core.borrowing import Borrowed, Loan
from oloproof.core.canonical import digest
from oloproof.core.records import Read
from oloproof.jobs import git
from oloproof.jobs.branch import Branch
from oloproof.plan import installed, mentions
from oloproof.plan.assumptions import OPAQUE
from oloproof.plan.declared import file_part
from oloproof.plan.repository import Repository, walk
from oloproof.plan.snapshot import NO_VARIABLES, PATHS, Snapshot
from oloproof.store.logs import Logs
from oloproof.systems.base import System
from oloproof.systems.chat import ChatSystem
from oloproof.worker.child.fingerprints import ABSENT, FOLDER, is_inside
from oloproof.worker.interpreter import probe


class Isolation:
    """Watches one baseline. `old` is the commit's system, in its copy, and `new` is today's."""

    def __init__(self, old: System, new: System, links: list[Path], logs: Logs) -> None:
        """`links` are the git-ignored paths that the copy takes from the working tree."""
        self._old, self._new = old, new
        self._copy, self._today = old.workspace, new.workspace
        self._branch = Branch(old, new, logs)
        self._logs = logs
        self._links = [self._copy.name_of(link) for link in links]
        self._snapshot = Snapshot(self._copy)
        self._is_shared = filenames.matcher(self._today.shared_paths)
        self._found: dict[Borrowed, None] = {}
        self._is_opaque = False

    @property
    def borrowed(self) -> tuple[Borrowed, ...]:
        return tuple(self._found)

    @property
    def comparison(self) -> str:
        """Identifies the question, so that a held baseline's results can serve it again, alone."""
        return digest([self._copy.commit, self._today.shared_paths, self.differing_inputs])

    @cached_property
    def differing_inputs(self) -> dict[str, str]:
        """Today's digest of each file under either side's `inputs` that the branch has changed.

        A system with a `fingerprint` uses a remote store. Unless it says what that is made from,
        any file may be.
        """
        declared = {name for side in self._branch.declared for name in side.files}
        anything = self._new.fingerprint is not None and not declared
        names = [n for n in self._branch.changed if anything or n in declared]
        today = Snapshot(self._today)
        return {
            name: part
            for name in names
            if (part := file_part(today, name)) != file_part(self._snapshot, name)
            if not self._is_shared(name)
        }

    def check_settings(self) -> None:
        """Find what is borrowed whatever the system turns out to read."""
        if not self._branch.changed:
            return
        if not isinstance(self._old, ChatSystem):  # Both sides run on today's packages.
            changes = self._branch.dependency_changes()
            self._note(
                Borrowed(Loan.PACKAGES, name) for name in changes if not self._is_shared(name)
            )
        expanded = self._copy.named_in(self._old.section.document.text)
        self._note(self._variables([*self._old.variables(), *expanded]))
        today = self._branch.declared[1]
        for name in today.files:
            self._note(self._outside(name, by_absolute_path=name in today.absolute))

    def is_borrowed(self, read: Read) -> bool:
        """Take note of one entry of the baseline's log."""
        if not self._branch.changed:
            return False
        if read.kind in OPAQUE:
            self._is_opaque = True
            return self._note([*self._anything_ignored(), *self._used_by_a_process(read)])
        if read.kind == "import":
            return self._note(self._imported_copies(read))
        if read.kind in ("env", "setting"):
            return self._note(self._variables([read.name]))
        if read.kind == "copied":
            return self._note(self._mentioned_variables())
        if read.kind in PATHS and read.digest != ABSENT:
            return self._note(self._ignored_file(read))
        return False

    def check_absences(self, reads: Iterable[Read]) -> None:
        """A baseline that lacks its own build output does badly, and so hides what was lost."""
        if not self._branch.changed:
            return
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
        self._note(Borrowed(Loan.ABSENT_FILE, name) for name in git.would_ignore(self._copy, names))
        present = [name for name in names if os.path.exists(self._today.path_of(name))]
        self._note(each for name in present for each in self._outside(name))
        # An untracked file may be part of the change, or made from the rest of the change.
        untracked = [n for n in present if any(is_inside(u, [n]) for u in self._branch.untracked)]
        if not all(is_inside(name, untracked) for name in self._branch.changed):
            self._note(Borrowed(Loan.UNTRACKED_FILE, name) for name in untracked)

    def check_inputs(self, old_reads: Iterable[Read], new_reads: Iterable[Read] | None) -> bool:
        """An input that the system never reads must reach it through something made from it.

        A file that the branch added can be read only by the candidate. Gives False if the answer
        must wait for the candidate's reads.
        """
        if self._is_opaque:
            return True
        old = _content_read(old_reads, self._copy)
        new = _content_read(new_reads or (), self._today)
        added = {n for n in self.differing_inputs if not os.path.lexists(self._copy.path_of(n))}
        unread = [name for name in self.differing_inputs if name not in old | added]
        if new_reads is not None:
            unread += sorted(added - new)
        self._note(Borrowed(Loan.UNREAD_INPUT, name) for name in unread)
        return bool(unread) or not added or new_reads is not None

    def _note(self, borrowed: Iterable[Borrowed]) -> bool:
        found = dict.fromkeys(borrowed)
        self._found |= found
        return bool(found)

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

    def _anything_ignored(self) -> Iterator[Borrowed]:
        """An opaque system may read any ignored file. Neither `inputs` nor `!` says otherwise."""
        repository = Repository(self._copy, self._logs)
        for link in self._links:
            path = self._copy.path_of(link)
            if self._is_shared(link) or self._snapshot.is_litter(link):
                continue
            names = [name for name, _ in walk(self._copy, path)] if os.path.isdir(path) else [link]
            if not all(map(self._is_harmless, set(names) - repository.unread(names))):
                yield Borrowed(Loan.MAYBE_READ, link)
        for name in (*self._old.named_files(), *self._branch.declared[0].files):
            if filenames.is_built_among_packages(name) and not self._is_shared(name):
                yield Borrowed(Loan.IGNORED_FILE, name)

    def _imported_copies(self, read: Read) -> Iterator[Borrowed]:
        for record, source, editable in self._installs:
            if not editable and read.digest.startswith(record.stem.replace("-", " ", 1)):
                yield from self._installed_copy(record.name.partition("-")[0], source)

    def _used_by_a_process(self, read: Read) -> Iterator[Borrowed]:
        """Another process imports what it likes, and no import of its can be led to the copy."""
        if read.kind == "native":
            return
        yield from self._mentioned_variables()
        today = self._today
        sites = [*map(Path, probe(today).sites), *installed.python_sites(today, read.name)]
        for record, source, editable in installed.installs_from(today.repository, sites):
            if not (editable and installed.is_on_path(record, probe(today).search_path)):
                yield from self._installed_copy(record.name.partition("-")[0], source)
        files = [*self._new.named_files(), *self._branch.declared[1].files]
        for folder in map(today.path_of, installed.node_folders(today, files)):
            for name, source in installed.node_copies_from(today.repository, folder):
                yield from self._installed_copy(name, source)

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


def _content_read(reads: Iterable[Read], workspace: Workspace) -> set[str]:
    names = {read.name for read in reads if read.kind in ("module", "file", "dotenv", "database")}
    return names.union(map(workspace.name_of, workspace.texts))
