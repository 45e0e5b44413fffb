"""What a step is assumed to read, wherever its real reads cannot be seen.

A step is opaque if it is a program, starts a subprocess, or imports a library that reads files in
native code. It then depends on every file in the repository, unless `inputs` narrows that.
"""

import os
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from oloproof.config.sharing import shared_matcher
from oloproof.config.workspace import Workspace
from oloproof.core import filenames
from oloproof.core.file_state import ABSENT, is_inside
from oloproof.core.git import ignored_paths
from oloproof.core.records import Read
from oloproof.plan import installed, mentions
from oloproof.plan.declared import FILE, Declared
from oloproof.plan.digests import status_text
from oloproof.plan.linked_packages import imported_workspaces
from oloproof.plan.python_sources import reachable_files
from oloproof.plan.repository import Repository
from oloproof.plan.snapshot import Snapshot, prepared_read
from oloproof.store.logs import Listing, Logs

OPAQUE = ("program", "subprocess", "native", "incremental")
"""The kinds of entry by which a log says that its step has become opaque."""

LISTINGS = ("repository", "file names", "variables", "mentions")
"""The kinds of assumed read whose digest is that of a stored listing."""

GUESSED = "guessed"
"""The kind of a change to one file of the repository, which the step may or may not read."""


class Change(NamedTuple):
    """A read that no longer holds, and the digest that it would have now."""

    read: Read
    now: str


class Assumptions:
    """Makes and checks the assumed reads of one step."""

    def __init__(self, workspace: Workspace, snapshot: Snapshot, logs: Logs, declared: Declared):
        self._workspace = workspace
        self._snapshot = snapshot
        self._logs = logs
        self._declared = declared
        self._began_ns = time.time_ns()
        self._is_shared = shared_matcher(workspace.shared_paths)
        self.repository = Repository(workspace, logs)

    def implied_by(self, read: Read, earlier: Sequence[Read]) -> Iterator[Read]:
        """What must be assumed from this entry on. `earlier` is the log up to it."""
        kind, name, _ = read
        if kind in (*OPAQUE, "died", "installed"):
            yield from self._files(everything=kind not in OPAQUE)
            yield from self._outputs(everything=kind not in OPAQUE or not self._declared.narrows)
        if kind == "python" and (maker := self._workspace.prepared_python):
            yield prepared_read(maker)
        if kind in (*OPAQUE, "died", "copied"):
            yield self._read("secrets", "*")
        if kind in (*OPAQUE, "died", "copied", "env_file"):
            yield from self._dotenv_variables()
        if kind in ("program", "subprocess", "incremental"):
            yield from self._surroundings(name, from_source=kind != "subprocess")
        if kind == "setting":
            yield self._read("secrets", name)
        elif kind == "dotenv":
            yield self._read("dotenv secrets", name)
        elif kind == "copied":
            yield self._mentioned_in({r.name: r.digest for r in earlier if r.kind == "module"})
        elif kind == "module" and Read("copied", "", "") in earlier:
            yield self._mentioned_in({name: read.digest})

    def file_names(self) -> Read:
        """Stands in for the probes of a log that was made before probes were recorded."""
        return Read("file names", "", self._logs.add_listing(self._names))

    def changes(self, read: Read) -> list[Change]:
        """How one of the LISTINGS differs from what is there now."""
        if read.kind == "variables":
            before = self._logs.listing(read.digest)
            return [
                Change(Read("env", name, before.get(name, ABSENT)), now)
                for name in self._workspace.dotenv_variables()
                if (now := self._variables.get(name)) is not None and now != before.get(name)
            ]
        if read.kind == "mentions":
            return [
                Change(Read("env", name, before), now)
                for name, before in self._logs.listing(read.digest).items()
                if (now := self._variables.get(name, "")) != before
                if not self._workspace.ignores_variable(name)
            ]
        if read.kind == "file names":
            return self._differences("probe", self._logs.listing(read.digest), self._names)
        states = self._logs.successors("", read.digest)
        if self.repository.digest in states:
            return []
        changes: list[Change] = []
        for state in dict.fromkeys([states[0], states[-1]]):
            changes = self._differences(GUESSED, self._logs.listing(state), self.repository.listing)
            if not changes:
                break
        return changes

    def variables_in(self, read: Read) -> list[str]:
        """The variables that an assumed read depends on, and that are set."""
        if read.kind == "mentions":
            return [name for name, value in self._logs.listing(read.digest).items() if value]
        return [read.name] if read.kind == "env" and read.digest != ABSENT else []

    def conclude(self) -> list[str]:
        """Accept what the build itself wrote. Gives the other files that changed while it ran.

        Chroma, for one, rewrites its index on every query, so the next run is compared with the
        state after this build. A file that git tracks, or new source code, is someone's edit.
        """
        if self.repository.listing_if_used() is None:
            return []
        before, after = self.repository, Repository(self._workspace, self._logs)
        touched = [
            name
            for name in before.statuses | after.statuses
            if name not in before.statuses
            or name not in after.statuses
            or status_text(before.statuses[name]) != status_text(after.statuses[name])
            or before.statuses[name].st_ctime_ns >= self._began_ns
        ]
        edited = {name for name in touched if self._is_edit(name)}
        written = {
            name: after.listing.get(name, ABSENT)
            for name in touched
            if name not in edited and before.listing.get(name) != after.listing.get(name)
        }
        if written:
            state = {n: d for n, d in (before.listing | written).items() if d != ABSENT}
            whole = ("", self._logs.add_listing(before.listing), self._logs.add_listing(state))
            # A shared file is the same for every commit, so other commits' results survive too.
            each = [(n, before.listing.get(n, ABSENT), d) for n, d in written.items()]
            self._logs.add_rewrites([whole, *(row for row in each if self._is_shared(row[0]))])
        return sorted(edited)

    def is_build_output(self, name: str) -> bool:
        """Whether a path that has appeared during the build is taken to be the step's own doing."""
        return os.path.exists(self._workspace.path_of(name)) and not self._is_edit(name)

    def _files(self, everything: bool) -> Iterator[Read]:
        if everything or not self._declared.narrows:
            yield Read("repository", "", self._logs.add_listing(self.repository.listing))
        # The key has a declared module's syntax tree, and a program may read its comments too.
        yield from (self._read("source", n) for n in self._declared.files if n.endswith(".py"))

    def _outputs(self, everything: bool) -> Iterator[Read]:
        """The earlier prepare steps that it may use. Packages and stores always count."""
        for each in self._workspace.prepared:
            has_packages = each.virtualenv or "node_modules" in map(os.path.basename, each.outputs)
            if each.identity and not each.is_own and (everything or has_packages or each.variable):
                yield prepared_read(each)

    def _dotenv_variables(self) -> Iterator[Read]:
        """They count by their values, so it is all one whether the file or CI sets them."""
        yield from self._variable_reads([*self._workspace.dotenv_variables()])
        yield Read("variables", "", self._logs.add_listing(self._variables))
        yield self._read("overrides", self._workspace.name_of(self._workspace.env_file))

    def _surroundings(self, program: str, from_source: bool) -> Iterator[Read]:
        """What another process may use besides files: variables and installed packages."""
        declared, workspace = self._declared, self._workspace
        files = {name: self._snapshot.digest("file", name) for name in declared.files}
        if not declared.narrows:
            files |= self.repository.listing
        elif from_source:
            code = [*self._python_code()]
            yield from code
            files |= {read.name: self._snapshot.digest("file", read.name) for read in code}
        yield self._mentioned_in(files)
        if not workspace.prepared_python:
            yield self._read("python packages", program)
        homes = installed.node_folders(workspace, declared.files)
        yield from (self._read("node packages", n) for n in homes if not workspace.maker_of(n))
        for folder in (
            imported_workspaces(workspace, homes, declared.files) if declared.narrows else ()
        ):
            yield self._read("package source", folder)

    def _python_code(self) -> Iterator[Read]:
        """People list a step's data under `inputs`, and forget its code."""
        inputs, snapshot = self._declared.inputs, self._snapshot
        scripts = [name for name in inputs.named if name.endswith(".py")]
        names = reachable_files(self._workspace, inputs.modules, scripts)
        # A file that git does not track may be one that the code writes, or a secret.
        data = [n for n in names if not n.endswith(".py") and self.repository.is_tracked(n)]
        reads = [Read("module", n, "") for n in names if n.endswith(".py")]
        reads += [Read("dotenv" if snapshot.is_dotenv(n) else "file", n, "") for n in data]
        unread = self.repository.unread(data) if data else set()
        for read in reads:
            if read.name not in unread and not snapshot.leaves_out(read):
                yield self._read(read.kind, read.name)

    def _mentioned_in(self, files: Listing) -> Read:
        names = mentions.variables(self._workspace, files)
        values = {name: self._variables.get(name, "") for name in names}
        return Read("mentions", "", self._logs.add_listing(values))

    def _variable_reads(self, names: list[str]) -> Iterator[Read]:
        return filter(None, (self._snapshot.normalize(Read("env", name, "")) for name in names))

    def _read(self, kind: str, name: str) -> Read:
        return Read(kind, name, self._snapshot.digest(kind, name))

    def _differences(self, kind: str, before: Listing, now: Listing) -> list[Change]:
        changes = []
        for name in sorted({name for name, _ in before.items() ^ now.items()}):
            old, new = before.get(name, ABSENT), now.get(name, ABSENT)
            rewritten = self._is_shared(name) and new in self._logs.successors(name, old)
            declared = FILE + name in self._declared.parts
            if not (
                rewritten or self.repository.leaves_out(name) or (declared and kind == "probe")
            ):
                changes.append(Change(Read(kind, name, old), new))
        return changes

    def _is_edit(self, name: str) -> bool:
        if self.repository.is_tracked(name):
            return True
        if self._workspace.commit is not None or not filenames.is_source(name):
            return False
        return not is_inside(self._workspace.path_of(name), self._git_ignored)

    @cached_property
    def _git_ignored(self) -> list[str]:
        repository = self._workspace.repository
        return [os.path.join(repository, name) for name in ignored_paths(repository) or ()]

    @cached_property
    def _names(self) -> Listing:
        return {n: "a file" for n in self.repository.statuses if not self._snapshot.is_dotenv(n)}

    @cached_property
    def _variables(self) -> Listing:
        """Every variable, since a dotenv file may name any of them later. Digests are cut short."""
        names = filter(self._snapshot.is_setting, self._workspace.environ)
        return {name: self._snapshot.digest("env", name)[:8] for name in names}
