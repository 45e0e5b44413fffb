"""The one staleness check, which `build` and `explain` share."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from oloproof.config.dataset.index import Block, Dataset
from oloproof.core.canonical import canonical, digest, quoted
from oloproof.core.records import Case, Parts, Result, Status
from oloproof.core.runs import SYSTEM, Spend
from oloproof.plan.declared import Declared, declared_by
from oloproof.plan.keys import Step, case_parts, judge_parts
from oloproof.plan.selection import Selection
from oloproof.plan.suite import Suite
from oloproof.plan.targets import Row, Target
from oloproof.plan.traces import Reach, Traces
from oloproof.plan.upgrade import Upgrade
from oloproof.store.evidence import Evidence

FINGERPRINT = "fingerprint"

# A block keeps a manifest for several states of the code, such as a branch and its base.
_MANIFESTS_KEPT = 4
_CHARACTERS_KEPT = 30_000_000  # Of a block for each target in it: about 100 MB of objects.


class Manifest(NamedTuple):
    """A memo that every target of one block was built, and of what they rest on, by step."""

    chunk: str
    traces: dict[str, Reach]
    spend: dict[str, Spend]


class Plan:
    def __init__(
        self,
        suite: Suite,
        dataset: Dataset,
        evidence: Evidence,
        selection: Selection,
        evaluators: dict[str, Traces] | None = None,
        fingerprint: str | None = None,
    ) -> None:
        """Plans that are built together share the `evaluators`' logs, and so their verdicts."""
        self.suite = suite
        self.dataset = dataset
        self.evidence = evidence
        self.selection = selection
        self.fingerprint = fingerprint
        system, evaluators = suite.system, {} if evaluators is None else evaluators
        self.declared = Declared(
            system.workspace, system.declared_inputs(), system.variables(), system.named_files()
        )
        # A baseline's system is checked against its commit, and its judges against today's files.
        self.traces = {SYSTEM: Traces(evidence, self.declared)}
        for each in suite.evaluators:
            if each.criterion not in evaluators:
                declared = Declared(each.workspace, *declared_by(each.section))
                evaluators[each.criterion] = Traces(evidence, declared)
            self.traces[each.criterion] = evaluators[each.criterion]
        remote = {} if fingerprint is None else {FINGERPRINT: fingerprint}
        self.system = self._step(SYSTEM, system.identity() | remote)
        self.judges = [self._step(e.criterion, e.identity()) for e in suite.evaluators]
        self.steps = {step.name: step for step in (self.system, *self.judges)}
        self._upgrade = Upgrade(self) if evidence.results.has_format_1() else None
        self._kept: dict[str, list[Row]] = {}
        self._room = _CHARACTERS_KEPT // (len(suite.variants) if suite.variant else 1)
        self._indexed = False
        self.first_result = evidence.results.next_id()
        shape = [
            [[step.name, step.identity] for step in self.steps.values()],
            [[e.section["where"], e.errors_fail] for e in suite.evaluators],
            suite.replicates,
        ]
        self.digest = sha256(canonical([shape, dataset.blocks]).encode()).hexdigest()
        self._shape = digest([shape, suite.pricing])
        self._epoch = evidence.epoch()
        self.blocks = dataset.blocks  # Those that may have a wanted target.
        if selection.patterns:
            wanted = selection.resolve(dataset.digests, evidence.block)
            self.blocks = tuple(block for block in self.blocks if block.digest in wanted)
        self.manifests = self._find_manifests() if selection.whole and not selection.force else {}

    @property
    def unsettled(self) -> list[Block]:
        """The blocks whose targets must be looked at one by one."""
        return [block for block in self.blocks if block.digest not in self.manifests]

    def expand(self, block: Block) -> list[Row]:
        """The block's targets, each with its fresh result if it has one."""
        if block.digest in self._kept:
            return self._kept.pop(block.digest)
        if not self._indexed:
            self.evidence.results.index()
            self._indexed = True
        rows = list(self._rows(self.evidence.block(block.digest)))
        self.look_up([row.execution for row in rows])
        self.look_up([target for row in rows for target in self.key_judges(row)])
        return rows

    def keep(self, block: Block, rows: list[Row]) -> None:
        """Spare the build from expanding a block again, for as many as memory allows."""
        self._room -= block.characters * self.suite.replicates * len(self.steps)
        if self._room > 0:
            self._kept[block.digest] = rows

    def key_judges(self, row: Row) -> list[Target]:
        """Give keys to the row's judge targets, if its case has an answer."""
        execution = row.execution.result
        if execution is None or not execution.output_digest:
            return []
        targets = []
        for evaluator, target in zip(self.suite.evaluators, row.judgments, strict=True):
            if target is not None:
                parts = judge_parts(evaluator, target.case, execution)
                target.origin = target.step.origin(target.case, target.replicate, parts)
                targets.append(target)
        return targets

    def look_up(self, targets: Sequence[Target]) -> None:
        if self.evidence.results.empty:
            return
        self._find(targets)
        if self._upgrade is not None:
            lacking = [target for target in targets if not (target.result or target.replaces)]
            if self._upgrade.stamp(lacking):
                self._find(lacking)

    def next_generation(self) -> None:
        """Void every manifest, or an undone edit would find a result from before a --force."""
        self.evidence.next_generation()
        self._epoch = self.evidence.epoch()

    def remember(self, manifests: dict[str, Manifest]) -> None:
        """Called after the commit, so that no manifest names a chunk that was lost."""
        cache = self.suite.workspace.cache
        entries = []
        for block, (chunk, traces, spend) in manifests.items():
            key = self._manifest_key(block)
            new = [chunk, traces, {step: spent.row() for step, spent in spend.items()}]
            older = [stored for stored in cache.get(key) or () if stored[0] != chunk]
            entries.append((key, [new, *older][:_MANIFESTS_KEPT]))
        if entries:
            cache.put(entries)

    def _find(self, targets: Sequence[Target]) -> None:
        found = self.evidence.results.find([t.origin.key for t in targets if t.origin])
        for target in targets if found else ():
            if target.origin and target.origin.key in found:
                self._choose(target, found[target.origin.key])

    def _choose(self, target: Target, results: list[Result]) -> None:
        """Give the target its newest fresh result, unless that is to be built again."""
        traces = self.traces[target.step.name]
        for result in results:
            crashed = result.status != Status.OK
            if result.format == 1 or not traces.verifies(result.prefix, crashed):
                continue
            unwanted = target.forced or (crashed and self.suite.retry_errors and target.wanted)
            if not unwanted or result.id >= self.first_result:
                target.result = result
                return
            target.replaces += (result.id,)

    def _rows(self, cases: list[Case]) -> Iterator[Row]:
        suite, system, force = self.suite, self.system, self.selection.force
        judges = list(zip(self.judges, suite.evaluators, strict=True))
        for case in cases:
            named = self.selection.named(case)
            for replicate in range(1, suite.replicates + 1):
                judgments: list[Target | None] = []
                needed = is_named = SYSTEM in named
                for step, evaluator in judges:
                    wanted, covered = step.name in named, evaluator.covers(case)
                    needed = needed or (wanted and covered)
                    judgments.append(
                        Target(step, case, replicate, wanted, force and wanted) if covered else None
                    )
                origin = system.origin(case, replicate, case_parts(suite.system, case, replicate))
                yield Row(
                    Target(system, case, replicate, needed, force and is_named, origin), judgments
                )

    def _step(self, name: str, parts: Parts) -> Step:
        parts = self.suite.workspace.secrets.mask(parts | self.traces[name].declared.parts)
        label = name if self.suite.variant is None else f"{name}@{quoted(self.suite.variant)}"
        return Step(name, parts, self.evidence.add_identity(parts), label)

    def _manifest_key(self, block: str) -> object:
        return ["manifest", self._epoch, self._shape, block]

    def _find_manifests(self) -> dict[str, Manifest]:
        cache, found = self.suite.workspace.cache, {}
        for block in self.dataset.blocks:
            for chunk, traces, spend in cache.get(self._manifest_key(block.digest)) or ():
                if all(self.traces[step].cover(reach) for step, reach in traces.items()):
                    spent = {step: Spend(*row) for step, row in spend.items()}
                    found[block.digest] = Manifest(chunk, traces, spent)
                    break
        held = self.evidence.holds("chunks", [manifest.chunk for manifest in found.values()])
        return {block: manifest for block, manifest in found.items() if manifest.chunk in held}
