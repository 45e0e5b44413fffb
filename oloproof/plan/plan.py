"""The one staleness check, which `build` and `explain` share."""

from __future__ import annotations

from functools import cached_property
from hashlib import sha256
from itertools import product, starmap

from oloproof.config.dataset.blocks import Block, Dataset
from oloproof.core.canonical import canonical, digest
from oloproof.graph.steps import Scope, Step
from oloproof.plan.finder import Finder
from oloproof.plan.manifests import Manifests
from oloproof.plan.occurrences import equal_inputs, retire_shared_samples, stored_names
from oloproof.plan.preparation import Preparation
from oloproof.plan.rows import give_key, link_columns, rows_of
from oloproof.plan.targets import PlannedStep, Row

# A memory cap for expanded blocks: characters of cases, for each target. About 100 MB of objects.
_CHARACTERS_KEPT = 30_000_000


class Plan:
    """One lane's graph, set against the stored results."""

    def __init__(self, preparation: Preparation, dataset: Dataset, lead: Plan | None = None):
        """Steps that are not under test run as in the `lead` lane, and share its results."""
        self.preparation = preparation
        self.dataset = dataset
        self.graph = graph = preparation.graph
        self.selection = selection = preparation.selection
        self.evidence = evidence = preparation.shared.evidence
        self.lead: Plan = lead or self
        preparation.look_up()
        self.columns = [self._planned(step) for step in graph.of_scope(Scope.CASE)]
        link_columns(self.columns)
        self.steps = {step.name: step for step in self.columns}
        self.workspace = self.lead.columns[0].spec.action.workspace
        self.finder = Finder(evidence, selection.retry_errors, selection.fresh)
        self.look_up = self.finder.look_up
        self._levels = [[self.steps[step.name].column for step in each] for each in graph.levels]
        if selection.sides is not None:
            self._levels = [[step.column for step in self.columns if step.needs_baseline]]
        self._kept: dict[str, list[Row]] = {}
        self._room: list[int] = [_CHARACTERS_KEPT] if lead is None else lead._room
        self._indexed = False
        self._replicates = range(graph.first_replicate, graph.first_replicate + graph.replicates)
        if lead is None or graph.variant != lead.graph.variant:
            self._separate_copies()
        shape = [
            [[step.name, step.identity] for step in self.columns],
            [found for step in self.columns if (found := step.action.selection_settings())],
            graph.replicates,
        ]
        self.digest = sha256(canonical([shape, dataset.blocks]).encode()).hexdigest()
        needs = [[need.step for _, need in step.needs] for step in self.columns]
        watched = [sorted(step.spec.watched) for step in self.columns]
        limits = [step.action.time_limit_ms for step in self.columns]
        self.memos = Manifests(
            evidence, self.workspace.cache, digest([shape, needs, graph.pricing, watched, limits])
        )
        self.blocks = dataset.blocks  # Those that may have a wanted target.
        if selection.patterns:
            wanted = selection.resolve(dataset.digests, evidence.block)
            self.blocks = tuple(block for block in self.blocks if block.digest in wanted)
        elif selection.cases is not None:
            wanted = set(selection.cases.values())
            self.blocks = tuple(block for block in self.blocks if block.digest in wanted)
        usable = selection.whole and not any(map(selection.rebuilds, graph.steps))
        self.is_first_build = usable and self.finder.first_result == 1  # Nothing is stored yet.
        self.manifests = self.memos.find(dataset.digests, self.steps) if usable else {}

    @property
    def every_step(self) -> dict[str, PlannedStep]:
        """The steps of the suite's scope, and then those of a case."""
        once = {name: target.step for name, target in self.preparation.targets.items()}
        return once | self.steps

    @property
    def unsettled(self) -> list[Block]:
        """The blocks whose targets must be looked at one by one."""
        return [block for block in self.blocks if block.digest not in self.manifests]

    @cached_property
    def equal_inputs(self) -> dict[str, list[str]]:
        """The ids of the cases that share an input, by its digest."""
        return equal_inputs(self.dataset, self.evidence, self.workspace.cache)

    def owner_of(self, step: Step) -> Plan:
        """The plan whose prepare steps this step uses."""
        return self if step.under_test else self.lead

    def expand(self, block: Block) -> list[Row]:
        """The block's targets, each with its fresh result if it has one."""
        if block.digest in self._kept:
            return self._kept.pop(block.digest)
        if not self._indexed:
            self.evidence.results.index()
            self._indexed = True
        cases = self.evidence.block(block.digest)
        rows = [*rows_of(cases, self.columns, self.selection, self._replicates)]
        if self.selection.sides is not None:
            from oloproof.plan.sides import pin

            pin(self.selection.sides, block.digest, rows, self.evidence)
        for level in self._levels:
            self.look_up([t for row in rows for c in level if (t := row[c]) and give_key(t, row)])
        return rows

    def keep(self, block: Block, rows: list[Row]) -> None:
        """Spare the build from expanding a block again, for as many as memory allows."""
        self._room[0] -= block.characters * self.graph.replicates * len(self.columns)
        if self._room[0] > 0:
            self._kept[block.digest] = rows

    def _separate_copies(self) -> None:
        steps = [step for step in self.columns if step.gives_answer and step.is_observed]
        if steps and not self.evidence.calls.is_empty() and self.equal_inputs:
            copies = product(steps, self.equal_inputs.values(), self._replicates)
            retire_shared_samples(self.evidence, [*starmap(stored_names, copies)])

    def _planned(self, step: Step) -> PlannedStep:
        if self.owner_of(step) is self:
            return self.preparation.plan_step(step)
        led = self.lead.steps[step.name]
        return PlannedStep(step, led.action, led.logs, led.parts, self.graph)
