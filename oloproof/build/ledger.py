"""Gathers one lane's finished blocks into the chunks, totals and read logs of its run."""

from dataclasses import replace

from oloproof.build.call_account import CallAccount
from oloproof.build.cells import cell_of, sample_of
from oloproof.build.commits import Commits
from oloproof.build.recorder import Recorder
from oloproof.config.dataset.blocks import Block
from oloproof.core.records import NOTHING_SEEN, Bill, Cell, Chunk, Failure, Status
from oloproof.core.runs import Run, Spend
from oloproof.plan.manifests import Manifest
from oloproof.plan.plan import Plan
from oloproof.plan.read_logs import ReadLogLengths, extend
from oloproof.plan.targets import Row, Target

_OK = Status.OK


class Ledger:
    """Adds up one lane's results, block by block, into its run."""

    def __init__(self, plan: Plan, recorder: Recorder, commits: Commits) -> None:
        self._plan = plan
        self._errors = recorder.errors
        self._crashes = recorder.crashes
        self._commits = commits
        self._seen: set[str] = set()  # The steps whose model calls were seen.
        self._chunks: dict[str, str] = {}
        self._manifests: dict[str, Manifest] = {}
        self._spent = {step: Spend() for step in plan.steps}
        self._saved = {step: Spend() for step in plan.steps}
        self.traces: dict[str, ReadLogLengths] = {step: {} for step in plan.every_step}
        self._prepared = {n: t.result for n, t in plan.preparation.targets.items() if t.result}
        for name, result in self._prepared.items():
            self.traces[name] = dict([result.prefix] if result.prefix else [])

    def reuse(self, block: Block, manifest: Manifest) -> None:
        self._add(block, manifest.chunk, manifest.traces)
        self._crashes.any_answer = True
        for step, spend in manifest.spend.items():
            self._saved[step] += spend

    def close(self, block: Block, rows: list[Row]) -> None:
        """Make the block's chunk from whatever its targets have by now."""
        plan, pricing = self._plan, self._plan.graph.pricing
        columns: dict[str, list[Cell]] = {}
        traces: dict[str, ReadLogLengths] = {}
        spend: dict[str, Spend] = {}
        all_built, seen = plan.selection.whole and not plan.selection.throwaway, False
        for step in plan.columns:
            targets = [row[step.column] for row in rows]
            cells = columns[step.name] = [cell_of(target, pricing) for target in targets]
            lengths, spent, saved = traces.setdefault(step.name, {}), Spend(), Spend()
            for target, cell in zip(targets, cells, strict=True):
                if target is None or not target.wanted:
                    continue
                if (result := target.result) is None or result.status != _OK:
                    all_built = False
                if result is not None:
                    if result.observed and result.observed is not NOTHING_SEEN:
                        self._count_observed(target, cell, spent, saved)
                        all_built = all_built and not result.observed.is_provisional
                        seen = seen or step.gives_answer
                    else:
                        (own := spent if target.built else saved).count(cell)
                        if result.usage and cell.cost_usd is None:
                            own.name_unlisted(result.usage, pricing)
                    if result.prefix:
                        extend(lengths, *result.prefix)
                    if step.gives_answer:
                        self._note_answer(target)
            self._spent[step.name] += spent
            self._saved[step.name] += saved
            spend[step.name] = spent + saved
        self._commits.commit()
        made = Chunk.of(block.digest, columns)
        chunk = plan.evidence.add_chunk(_with_calls(made, rows) if seen else made)
        self._add(block, chunk, traces)
        if all_built and not self._commits.touched:
            self._manifests[block.digest] = Manifest(chunk, traces, spend)

    @property
    def unseen(self) -> list[str]:
        """The steps that gave answers in this build, none of which had a model call."""
        built = (
            s.name for s in self._plan.columns if s.gives_answer and self._spent[s.name].targets
        )
        return [name for name in built if name not in self._seen]

    def finish(self, run: Run, account: CallAccount) -> Run:
        self._commits.commit()
        self._plan.memos.remember(self._manifests)
        blocks = self._plan.dataset.digests
        return replace(
            run,
            chunks=tuple(self._chunks[block] for block in blocks if block in self._chunks),
            traces=self.traces,
            spent=self._spent | account.spent,
            saved=self._saved | account.saved,
            calls=account.counts,
            errors=self._errors.largest_first(),
            prepared={name: result.id for name, result in self._prepared.items()},
        )

    def settle_crashes(self, whole: bool) -> list[str]:
        """Says what becomes of the run's crashes. If the `whole` suite crashed, none is kept."""
        dropped = whole and not self._crashes.any_answer
        if dropped:
            self._plan.evidence.results.retire(self._crashes.ids)
            self._plan.evidence.results.commit()
        return self._crashes.notes(dropped)

    def _count_observed(self, target: Target, cell: Cell, spent: Spend, saved: Spend) -> None:
        """A replayed call counts as saved, although its target was built."""
        assert target.result is not None and target.result.observed is not None
        self._seen.add(target.step.name)
        own, usage = spent if target.built else saved, target.result.usage
        own.count(Cell(cell.status, latency_ms=cell.latency_ms))
        own.replayable += target.result.observed.replayable
        bill = target.bill or (Bill(usage, ()) if target.built else Bill((), usage))
        for spend, calls in ((spent, bill.paid), (saved, bill.replayed)):
            for call in calls:
                spend.count_call(call, self._plan.graph.pricing)

    def _note_answer(self, target: Target) -> None:
        assert target.result is not None
        self._crashes.note(target)
        if target.result.status != _OK and not target.built:
            kept = self._plan.evidence.results.payload(target.result.id)
            self._errors.count(target, Failure(kept.note, hint=kept.hint, group=kept.group))

    def _add(self, block: Block, chunk: str, traces: dict[str, ReadLogLengths]) -> None:
        self._chunks[block.digest] = chunk
        for step, lengths in traces.items():
            for trace, length in lengths.items():
                extend(self.traces[step], trace, length)


def _with_calls(chunk: Chunk, rows: list[Row]) -> Chunk:
    answers = [row[0].result if row[0] else None for row in rows]
    models = {name for each in answers if each and each.observed for name in each.observed.models}
    return chunk._replace(samples=[*map(sample_of, answers)], models=sorted(models))
