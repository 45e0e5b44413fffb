"""Whether what a worker had read, when it finished a result, is still as it was."""

from collections.abc import Iterator, Mapping

from oloproof.config.workspace import Workspace
from oloproof.core.records import Prefix, Read
from oloproof.plan.snapshot import Snapshot
from oloproof.store.evidence import Evidence

Reach = dict[str, int]
"""For each trace that some results rest on, the longest prefix that one of them needs."""


def extend(reach: Reach, trace: str, length: int) -> None:
    if length > reach.get(trace, -1):
        reach[trace] = length


class Traces:
    def __init__(self, evidence: Evidence, workspace: Workspace) -> None:
        self._evidence = evidence
        self.workspace = workspace
        self.snapshot = Snapshot(workspace)
        self._reads: dict[str, list[Read]] = {}
        self._valid: dict[str, int] = {}
        self.rewritten: set[str] = set()  # What this build's own code both reads and writes.

    def verifies(self, prefix: Prefix | None) -> bool:
        if prefix is None:
            return True
        if prefix.trace not in self._valid:
            reads = self._all(prefix.trace)
            changed = (i for i, read in enumerate(reads) if not self.snapshot.holds(read))
            self._valid[prefix.trace] = next(changed, len(reads))
        return prefix.length <= self._valid[prefix.trace]

    def cover(self, reach: Mapping[str, int]) -> bool:
        return all(self.verifies(Prefix(*prefix)) for prefix in reach.items())

    def reads(self, reach: Mapping[str, int]) -> Iterator[Read]:
        for trace, length in reach.items():
            yield from self._all(trace)[:length]

    def changes(self, prefix: Prefix) -> list[Read]:
        reads = self._all(prefix.trace)[: prefix.length]
        return [read for read in reads if not self.snapshot.holds(read)]

    def record(self, prefix: Prefix, entries: list[Read]) -> Prefix:
        """Append to a trace of this build. It is trusted until the build's last check."""
        return self.append(prefix.trace, [*filter(None, map(self.snapshot.settle, entries))])

    def append(self, trace: str, settled: list[Read]) -> Prefix:
        reads = self._reads.setdefault(trace, [])
        if settled:
            self._evidence.results.add_reads(trace, len(reads), settled)
            reads += settled
            self.rewritten.update(r.name for r in settled if r.kind in ("written", "writable"))
        self._valid[trace] = len(reads)
        return Prefix(trace, len(reads))

    def _all(self, trace: str) -> list[Read]:
        if trace not in self._reads:
            self._reads[trace] = self._evidence.trace(trace)
        return self._reads[trace]
