"""Manifests: memos that a whole block of cases was built, which make an unchanged run instant."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oloproof.core.runs import Spend
from oloproof.plan.read_logs import ReadLogLengths
from oloproof.plan.targets import PlannedStep
from oloproof.store.cache import ActionCache
from oloproof.store.evidence import Evidence

# A block keeps a manifest for several states of the code, such as a branch and its base.
_MOST_KEPT = 4


class Manifest(NamedTuple):
    """A block's chunk, with what its results rest on and what they cost, by step."""

    chunk: str
    traces: dict[str, ReadLogLengths]
    spend: dict[str, Spend]


class Manifests:
    """Finds and stores the manifests of one plan."""

    def __init__(self, evidence: Evidence, cache: ActionCache, shape: str) -> None:
        """`shape` is a digest of all that a chunk depends on, besides its block and read logs."""
        self._evidence = evidence
        self._cache = cache
        self._shape = shape
        self._epoch = evidence.epoch()

    def find(self, blocks: Sequence[str], steps: Mapping[str, PlannedStep]) -> dict[str, Manifest]:
        """The manifests whose read logs are still current, by block."""
        found = {}
        for block in blocks:
            for chunk, traces, spend in self._cache.get(self._key(block)) or ():
                if all(steps[step].logs.cover(lengths) for step, lengths in traces.items()):
                    spent = {step: Spend(*row) for step, row in spend.items()}
                    found[block] = Manifest(chunk, traces, spent)
                    break
        stored = self._evidence.existing("chunks", [each.chunk for each in found.values()])
        return {block: manifest for block, manifest in found.items() if manifest.chunk in stored}

    def remember(self, manifests: dict[str, Manifest]) -> None:
        """Store new manifests.

        Called after the commit, so that no manifest names a chunk that was lost.
        """
        entries = []
        for block, (chunk, traces, spend) in manifests.items():
            key = self._key(block)
            new = [chunk, traces, {step: spent.row() for step, spent in spend.items()}]
            older = [stored for stored in self._cache.get(key) or () if stored[0] != chunk]
            entries.append((key, [new, *older][:_MOST_KEPT]))
        if entries:
            self._cache.put(entries)

    def void_all(self) -> None:
        """Invalidate every manifest.

        Otherwise undoing an edit would find a result from before a --force.
        """
        self._evidence.next_generation()
        self._epoch = self._evidence.epoch()

    def _key(self, block: str) -> object:
        return ["manifest", self._epoch, self._shape, block]
