"""Finds what a git baseline borrows: anything that it uses and that its commit does not hold.

The branch may have changed such a thing, and the candidate would then be compared with itself.
"""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from oloproof.config.workspace import Workspace
from oloproof.core import filenames
from oloproof.core.borrowing import Borrowed, Loan
from oloproof.core.canonical import digest
from oloproof.core.records import Read
from oloproof.jobs import git
from oloproof.plan import installed
from oloproof.plan.assumptions import OPAQUE
from oloproof.plan.declared import FILE, Declared
from oloproof.plan.repository import Repository, walk
from oloproof.plan.snapshot import NO_VARIABLES, PATHS, Snapshot
from oloproof.store.logs import Logs
from oloproof.systems.base import System
from oloproof.worker.child.fingerprints import ABSENT, FOLDER
from oloproof.worker.interpreter import probe


class Isolation:
    """Watches one baseline. `old` is the commit's system, in its copy, and `new` is today's."""

    def __init__(self, old: System, new: System, links: list[Path], logs: Logs) -> None:
        """`links` are the git-ignored paths that the copy takes from the working tree."""
        self._old, self._new = old, new
        self._copy, self._today = old.workspace, new.workspace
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
        declared = {
            name: self._declared[1].parts.get(FILE + name) for name in self.differing_inputs
        }
        return digest([self._copy.commit, self._today.shared_paths, declared])

    @cached_property
    def differing_inputs(self) -> list[str]:
        """The files under either side's `inputs` that the branch has changed."""
        old, new = (declared.parts for declared in self._declared)
        return [
            name
            for name in self._changed
            if old.get(FILE + name) != new.get(FILE + name) and not self._is_shared(name)
        ]

    def check_dependencies(self) -> None:
        """Both sides run on the packages that are installed today."""
        self._note(
            Borrowed(Loan.PACKAGES, name)
            for name in self._changed
            if filenames.lists_dependencies(name) and not self._is_shared(name)
        )

    def is_borrowed(self, read: Read) -> bool:
        """Take note of one entry of the baseline's log."""
        if not self._changed:
            return False
        if read.kind in OPAQUE:
            self._is_opaque = True
            return self._note(self._anything_ignored()) | self._note(self._installed_for(read))
        if read.kind == "import":
            return self._note(self._imported_copies(read))
        if read.kind in PATHS and read.digest != ABSENT:
            return self._note(self._ignored_file(read))
        return False

    def check_absences(self, reads: Iterable[Read]) -> None:
        """A git-ignored file that the commit's build would have made is absent from the copy."""
        if not self._changed:
            return
        reads = [*reads]
        made = {read.name for read in reads if read.kind in ("made", "written", "writable")}
        names = {
            read.name
            for read in reads
            if read.kind in PATHS and read.digest == ABSENT and read.name not in made
            if not (self._snapshot.is_litter(read.name) or self._is_shared(read.name))
        }
        ignored = git.would_ignore(self._copy, sorted(names))
        self._note(Borrowed(Loan.ABSENT_FILE, name) for name in ignored)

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

    @cached_property
    def _changed(self) -> list[str]:
        """The files that differ between the sides, but for READMEs and the suites' own files."""
        today = self._today
        assert self._copy.commit is not None
        paths = git.changed_since(today.repository, self._copy.commit)
        names = [today.name_of(today.repository / path) for path in paths]
        configs = os.listdir(today.root)
        configs += map(today.name_of, git.files_named(today.repository, "*oloproof.y*ml"))
        unread = Repository(today, self._logs).unread([*names, *configs])
        unread -= {name for declared in self._declared for name in declared.files}
        untracked_env_file = git.is_untracked(today.repository, today.env_file)
        snapshot = Snapshot(today)
        return [
            name
            for name in names
            if name not in unread and not (today.is_env_file(name) and untracked_env_file)
            if not snapshot.is_litter(name) or os.path.lexists(self._copy.path_of(name))
        ]

    @cached_property
    def _declared(self) -> tuple[Declared, Declared]:
        """Each side's files, by the patterns of both."""
        patterns = [*self._old.declared_inputs(), *self._new.declared_inputs()]
        return Declared(self._copy, patterns), Declared(self._today, patterns)

    def _link_above(self, name: str) -> str | None:
        return next((n for n in self._links if name == n or name.startswith(n + "/")), None)

    def _is_harmless(self, name: str) -> bool:
        if self._is_shared(name) or self._today.is_env_file(name) or self._copy.is_env_file(name):
            return True
        return filenames.is_dotenv(name) and self._snapshot.digest("dotenv", name) == NO_VARIABLES

    def _ignored_file(self, read: Read) -> Iterator[Borrowed]:
        link = self._link_above(read.name)
        if link is None or self._is_harmless(read.name):
            return
        is_folder_probe = read.kind == "probe" and FOLDER in self._snapshot.digest(
            "probe", read.name
        )
        if not is_folder_probe and os.path.exists(self._copy.path_of(read.name)):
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

    def _imported_copies(self, read: Read) -> Iterator[Borrowed]:
        for record, source, editable in self._installs:
            if not editable and read.digest.startswith(record.stem.replace("-", " ", 1)):
                yield from self._installed_copy(record.name.partition("-")[0], source)

    def _installed_for(self, read: Read) -> Iterator[Borrowed]:
        """Another process imports what it likes, and no import of its can be led to the copy."""
        if read.kind == "native":
            return
        today = self._today
        sites = [*map(Path, probe(today).sites), *installed.python_sites(today, read.name)]
        for record, source, editable in installed.installs_from(today.repository, sites):
            on_path = editable and installed.is_on_path(record, probe(today).search_path)
            if not on_path:
                yield from self._installed_copy(record.name.partition("-")[0], source)
        files = [*self._new.named_files(), *self._declared[1].files]
        for folder in installed.node_folders(today, files):
            for name, source in installed.node_installs_from(
                today.repository, today.path_of(folder)
            ):
                yield from self._installed_copy(name, source)

    def _installed_copy(self, package: str, source: Path) -> Iterator[Borrowed]:
        if not self._is_shared(name := self._today.name_of(source)):
            yield Borrowed(Loan.INSTALLED_COPY, name, package)

    @cached_property
    def _installs(self) -> list[tuple[Path, Path, bool]]:
        sites = [*map(Path, probe(self._today).sites)]
        return [*installed.installs_from(self._today.repository, sites)]


def _content_read(reads: Iterable[Read], workspace: Workspace) -> set[str]:
    names = {read.name for read in reads if read.kind in ("module", "file", "dotenv", "database")}
    return names.union(map(workspace.name_of, workspace.texts))
