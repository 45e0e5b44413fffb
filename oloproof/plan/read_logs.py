"""Checks stored read logs against the project as it is now, and records the logs of a build."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from oloproof.config.workspace import Workspace
from oloproof.core.file_state import ABSENT, UNTRACKED
from oloproof.core.records import Prefix, Read
from oloproof.plan.assumptions import GUESSED, LISTINGS, OPAQUE, Assumptions, Change
from oloproof.plan.creations import Creations
from oloproof.plan.declared import Declared
from oloproof.plan.old_logs import FORMAT_1, upgraded_reads
from oloproof.plan.snapshot import PATHS, Snapshot
from oloproof.store.evidence import Evidence
from oloproof.store.logs import Assumed

ReadLogLengths = dict[str, int]
"""For each read log that some results rest on, the longest prefix that one of them needs."""

UNCONFIRMED = "unconfirmed"
"""Marks a baseline's log until it is known to have borrowed nothing from the working tree."""

_OWN_WRITES = ("written", "writable", "made")


def extend(reach: ReadLogLengths, trace: str, length: int) -> None:
    if length > reach.get(trace, -1):
        reach[trace] = length


def _found_absent(read: Read) -> bool:
    return read.digest == ABSENT and read.kind in PATHS


@dataclass
class Log:
    """One stored read log, with the reads that are assumed beside it."""

    trace: str
    reads: list[Read] = field(default_factory=list)
    assumed: list[Assumed] = field(default_factory=list)
    unstamped: bool = False  # It is of format 1, and none of its results has been reused yet.


@dataclass
class _Verified:
    """How far a log has been checked. Another lane's log is still growing."""

    reads: int = 0
    assumed: int = 0
    first_change: float = math.inf


class Guard(Protocol):
    """Watches the logs of a git baseline for what it borrows from the working tree."""

    @property
    def comparison(self) -> str:
        """Identifies the comparison, which alone may reuse an unconfirmed result."""

    @property
    def has_borrowed(self) -> bool: ...

    @property
    def shares_files(self) -> bool:
        """Whether both sides may open the same files, and so must take turns."""

    def starts_unconfirmed(self, declared: Declared) -> bool:
        """Whether only the whole build can show that this step borrows nothing."""

    def is_borrowed(self, read: Read, declared: Declared) -> bool: ...


class ReadLogs:
    """The logs of one step."""

    def __init__(
        self,
        evidence: Evidence,
        declared: Declared,
        live: dict[str, Log] | None = None,
        guard: Guard | None = None,
    ) -> None:
        """`live` has the logs that any lane of this build is writing."""
        self._live = {} if live is None else live
        self._guard = guard
        self.evidence = evidence
        self.declared = declared
        self.workspace: Workspace = declared.workspace
        self.snapshot = Snapshot(self.workspace)
        self.assumptions = Assumptions(self.workspace, self.snapshot, evidence.logs, declared)
        self.creations = Creations(self.workspace, evidence.logs)
        self._logs: dict[str, Log] = {}
        self._verified: dict[tuple[str, bool], _Verified] = {}
        self._listing_changes: dict[Read, list[Change]] = {}
        self.recorded: set[str] = set()  # The logs of this build.
        self.rewritten: set[str] = set()  # What this build's own code both reads and writes.

    def verifies(self, prefix: Prefix | None, crashed: bool = False) -> bool:
        """Whether a result with this prefix is fresh. A crash depends on a little more."""
        if prefix is None or prefix.trace in self.recorded:
            return True
        log = self._log(prefix.trace)
        if (done := self._verified.get((prefix.trace, crashed))) is None:
            done = self._verified[prefix.trace, crashed] = _Verified()
        if done.reads < len(log.reads) or done.assumed < len(log.assumed):
            # What is assumed costs more to check, so it comes last.
            seen = enumerate(log.reads[done.reads :], done.reads)
            for position, read in [*seen, *log.assumed[done.assumed :]]:
                if position < done.first_change and self._changes(read, log, crashed):
                    done.first_change = position
            done.reads, done.assumed = len(log.reads), len(log.assumed)
        return prefix.length <= done.reads and prefix.length <= done.first_change

    def cover(self, reach: Mapping[str, int]) -> bool:
        return all(self.verifies(Prefix(*prefix)) for prefix in reach.items())

    def reads(self, reach: Mapping[str, int], assumed: bool = False) -> Iterator[Read]:
        """The reads that were seen, and if `assumed` is set, the assumed ones too."""
        for trace, length in reach.items():
            log = self._log(trace)
            yield from log.reads[:length]
            if assumed:
                yield from (read for position, read in log.assumed if position < length)

    def changes(self, prefix: Prefix, crashed: bool = False) -> list[Change]:
        log, reads = self._log(prefix.trace), self.reads({prefix.trace: prefix.length}, True)
        changes = [change for read in reads for change in self._changes(read, log, crashed)]
        seen = {read.name for read, _ in changes if read.kind != GUESSED}
        return [each for each in changes if each.read.kind != GUESSED or each.read.name not in seen]

    def record(self, prefix: Prefix, entries: list[Read]) -> Prefix:
        """Append to a log of this build. It is trusted until the build's last check."""
        return self.append(prefix.trace, [*filter(None, map(self.snapshot.normalize, entries))])

    def append(self, trace: str, reads: list[Read]) -> Prefix:
        log = self._live[trace] = self._logs.setdefault(trace, Log(trace))
        self.recorded.add(trace)
        start, assumed, guard = len(log.reads), [], self._guard
        if start == 0 and guard and guard.starts_unconfirmed(self.declared):
            assumed.append(Assumed(0, self._unconfirmed()))
        for position, read in enumerate(reads, start):
            implied = [*self.assumptions.implied_by(read, log.reads)]
            borrowed = guard is not None and guard.is_borrowed(read, self.declared)
            if borrowed and (read.kind in OPAQUE or read.digest == UNTRACKED):
                implied.append(self._unconfirmed())  # No digest tells what was borrowed apart.
            assumed += [Assumed(position, each) for each in implied]
            log.reads.append(read)
        self._assume(trace, assumed)
        if reads:
            self.evidence.results.add_reads(trace, start, reads)
            self.rewritten.update(read.name for read in reads if read.kind in _OWN_WRITES)
        return Prefix(trace, len(log.reads))

    def stamp(self, trace: str) -> None:
        """Store a log of format 1 in today's form, as the first of its results is reused."""
        if (log := self._log(trace)).unstamped:
            log.unstamped = False
            log.assumed.append(Assumed(0, self.assumptions.file_names()))
            for position, read in enumerate(log.reads):
                if read.kind not in OPAQUE or self.declared.narrows:
                    implied = self.assumptions.implied_by(read, log.reads[:position])
                    log.assumed += [Assumed(position, each) for each in implied]
            self.evidence.logs.replace(trace, log.reads, log.assumed)

    def conclude(self, reach: ReadLogLengths) -> list[str]:
        """After a build that rests on `reach`: accept the files that its code wrote.

        Gives the guessed inputs that someone edited meanwhile. Nothing says when a program read
        those, so its results are never reused, even if the edit is undone.
        """
        self.creations.record(reach, self._made())
        edited = self.assumptions.conclude()
        guessing = False
        for trace in self.recorded if edited else ():
            positions = [at for at, read in self._logs[trace].assumed if read.kind == "repository"]
            if positions:
                guessing = True
                self._assume(trace, [Assumed(min(positions), Read("edited", edited[0], ""))])
        return edited if guessing else []

    def _made(self) -> Iterator[tuple[str, str]]:
        """Each log of this build, with each path that it found absent and has probably made."""
        for trace in self.recorded:
            reads = self._logs[trace].reads
            opaque = any(read.kind in OPAQUE for read in reads)
            for name in {read.name for read in reads if _found_absent(read)}:
                if name in self.rewritten or (opaque and self.assumptions.is_build_output(name)):
                    yield trace, name

    def _unconfirmed(self) -> Read:
        return Read(UNCONFIRMED, "", self._guard.comparison if self._guard else "")

    def _assume(self, trace: str, entries: list[Assumed]) -> None:
        log = self._logs[trace]
        known = {read for _, read in log.assumed} if entries else set()
        new = {read: Assumed(at, read) for at, read in reversed(entries) if read not in known}
        if new:
            log.assumed += reversed(new.values())
            self.evidence.logs.assume(trace, reversed(new.values()))

    def _changes(self, read: Read, log: Log, crashed: bool) -> list[Change]:
        if read.kind == UNCONFIRMED:
            return [] if read == self._unconfirmed() else [Change(read, "")]
        if read.kind in OPAQUE:
            covered = any(each.kind == "repository" for _, each in log.assumed)
            return [] if covered or self.declared.narrows else [Change(read, "")]
        if read.kind in LISTINGS:
            if read not in self._listing_changes:
                self._listing_changes[read] = self.assumptions.changes(read)
            return [c for c in self._listing_changes[read] if not self._is_remark(c.read, log)]
        if self.snapshot.is_current(read, crashed) or self._is_remark(read, log):
            return []
        if _found_absent(read) and self.creations.is_as_left(log.trace, read.name):
            return []
        if read.kind in PATHS and self.snapshot.is_systems_exclusion(read.name):
            written = (each.name for each in log.reads if each.kind in _OWN_WRITES)
            if read.name in written:
                return []
        return [Change(read, self.snapshot.digest(read.kind, read.name))]

    def _is_remark(self, read: Read, log: Log) -> bool:
        """Whether the file is a module that the step imported, whose syntax tree is as it was."""
        if read.kind not in (GUESSED, "source") or not read.name.endswith(".py"):
            return False
        return Read("module", read.name, self.snapshot.digest("module", read.name)) in log.reads

    def _log(self, trace: str) -> Log:
        if trace in self._live:
            return self._live[trace]
        if trace not in self._logs:
            log = Log(trace, self.evidence.logs.reads(trace), self.evidence.logs.assumed(trace))
            if any(read.kind == FORMAT_1 for _, read in log.assumed):
                log = Log(trace, upgraded_reads(log.reads, self.workspace, self.snapshot), [], True)
            self._logs[trace] = log
        return self._logs[trace]
