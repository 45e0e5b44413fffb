"""Turns outcomes into stored results, and finished blocks into the chunks of a run."""

from dataclasses import replace
from typing import Any

from oloproof.build.commits import Commits
from oloproof.build.crashes import Crashes
from oloproof.build.events import Listener
from oloproof.config.dataset.index import Block
from oloproof.core.canonical import compact, digest, order_of
from oloproof.core.records import NO_PAYLOAD, Cell, Chunk, Failure, Outcome, Payload, Result, Status
from oloproof.core.runs import SYSTEM, USER, ErrorGroup, Run, Spend
from oloproof.core.secrets import MARKER
from oloproof.evaluators.base import Answer, Evaluator
from oloproof.plan.plan import Manifest, Plan
from oloproof.plan.targets import Row, Target
from oloproof.plan.traces import Reach, extend

_EXCLUDED = Cell(Status.NOT_APPLICABLE)
_NOT_BUILT = Cell(Status.NOT_BUILT)
_OK = Status.OK
_LONGEST_CAUSE = 300
_LONGEST_DETAIL = 40_000
_MOST_GROUPS = 200


class Ledger:
    def __init__(self, plan: Plan, listener: Listener, commits: Commits) -> None:
        self._plan = plan
        self._listener = listener
        self._results = plan.evidence.results
        self._secrets = plan.suite.workspace.secrets
        self._commits = commits
        self._chunks: dict[str, str] = {}
        self._manifests: dict[str, Manifest] = {}
        self._errors: dict[tuple[str, str], ErrorGroup] = {}
        self._crashes = Crashes()
        self._spent = {step: Spend() for step in plan.steps}
        self._saved = {step: Spend() for step in plan.steps}
        self.traces: dict[str, Reach] = {step: {} for step in plan.steps}

    def store(self, target: Target, outcome: Outcome) -> None:
        assert target.origin is not None
        value, failure, note, artifacts, latency_ms, usage, prefix, masked = outcome
        step, output, digests = target.step.name, None, ("", "")
        if step == SYSTEM:
            output, value = value, None
        payload = NO_PAYLOAD
        if output is not None or artifacts or note:
            payload = self._masked(Payload(output, artifacts, note, "", masked))
        if failure is not None:
            value, payload = None, self._with_failure(target, payload, failure)
        elif step == SYSTEM:
            digests = (_digest(payload.output), _digest(payload.artifacts) if artifacts else "")
        status = _OK if failure is None else outcome.status
        result = Result(self._results.next_id(), status, prefix, value, *digests, latency_ms, usage)
        target.result, target.built = result, True
        # An evaluator's error says nothing about the system, so it is tried again, as an outage is.
        reusable = failure is None or (step == SYSTEM and not failure.is_outage)
        shared = target.step.identity in self._commits.shared
        self._results.add(target.origin, result, payload, shared, reusable)
        if not reusable:
            self._crashes.note_outage(result.id)
        elif target.replaces:
            self._results.retire(target.replaces)
        if self._results.full:
            self._commits.commit()

    def count_user(self, outcome: Outcome) -> None:
        if outcome.usage:
            cell = self.cell(Result(0, _OK, None, None, "", "", outcome.latency_ms, outcome.usage))
            self._spent.setdefault(USER, Spend()).count(cell)
            self._listener.user_spent(cell)

    def answer(self, execution: Target, evaluator: Evaluator) -> Answer | None:
        """A local check sees a leaked secret as it was, or nothing. A model never sees one."""
        assert execution.result is not None
        payload: Any = self._results.payload(execution.result.id)
        if payload.masked and not evaluator.model_judged:
            shown = [payload.output, payload.artifacts]
            if self._secrets.checksums(compact(shown)) != payload.checksums:
                return None  # The secret has changed since, and the answer never held the new one.
            output, artifacts = self._secrets.reveal(shown)
            if MARKER in compact([output, artifacts]):
                return None
            payload = Payload(output, artifacts)
        return Answer(execution.case, payload.output, payload.artifacts or {})

    def reuse(self, block: Block, manifest: Manifest) -> None:
        self._add(block, manifest.chunk, manifest.traces)
        self._crashes.any_answer = True
        for step, spend in manifest.spend.items():
            self._saved[step] += spend
        if self._listener.wants_cases():
            self._replay(block, self._plan.evidence.chunk(manifest.chunk))

    def report(self, row: Row) -> None:
        """Tell the listener of a finished row's judgments."""
        case, replicate = row.execution.case.id, row.execution.replicate
        for evaluator, target in zip(self._plan.suite.evaluators, row.judgments, strict=True):
            if target is None or target.wanted:
                cell = self._judgment(evaluator, target, row.execution)
                cached = bool(target and target.result and not target.built)
                self._listener.judged(case, replicate, evaluator.criterion, cell, cached)
        self._listener.case_done()

    def cell(self, result: Result | None) -> Cell:
        if result is None:
            return _NOT_BUILT
        if not (usage := result.usage):
            return Cell(result.status, result.id, result.value, result.latency_ms)
        inputs = [call.input_tokens for call in usage if call.input_tokens is not None]
        outputs = [call.output_tokens for call in usage if call.output_tokens is not None]
        return Cell(
            result.status,
            result.id,
            result.value,
            result.latency_ms,
            sum(inputs) if inputs else None,
            sum(outputs) if outputs else None,
            self._plan.suite.pricing.cost(usage),
        )

    def close(self, block: Block, rows: list[Row]) -> None:
        """Make the block's chunk from whatever its targets have by now."""
        plan = self._plan
        executions = [self.cell(row.execution.result) for row in rows]
        columns = [([row.execution for row in rows], executions)]
        judgments = {}
        for index, evaluator in enumerate(plan.suite.evaluators):
            cells = [self._judgment(evaluator, row.judgments[index], row.execution) for row in rows]
            judgments[evaluator.criterion] = cells
            columns.append(([row.judgments[index] for row in rows], cells))  # type: ignore[misc]
        for row in rows:
            self._note_execution(row.execution)
        traces: dict[str, Reach] = {}
        spend: dict[str, Spend] = {}
        sound = plan.selection.whole
        for step, (targets, cells) in zip(plan.steps, columns, strict=True):
            traces[step], spent, saved = {}, Spend(), Spend()
            for target, cell in zip(targets, cells, strict=True):
                if target is None or not target.wanted:
                    continue
                sound = sound and cell.status == _OK and target.result is not None
                if target.result is not None:
                    (spent if target.built else saved).count(cell)
                    if target.result.prefix:
                        extend(traces[step], *target.result.prefix)
            self._spent[step] += spent
            self._saved[step] += saved
            spend[step] = spent + saved
        self._commits.commit()
        chunk = plan.evidence.add_chunk(Chunk(block.digest, executions, judgments))
        self._add(block, chunk, traces)
        if sound and not self._commits.touched:
            self._manifests[block.digest] = Manifest(chunk, traces, spend)

    def finish(self, run: Run) -> Run:
        self._commits.commit()
        self._plan.remember(self._manifests)
        blocks = self._plan.dataset.digests
        return replace(
            run,
            chunks=tuple(self._chunks[block] for block in blocks if block in self._chunks),
            traces=self.traces,
            spent=self._spent,
            saved=self._saved,
            errors=tuple(sorted(self._errors.values(), key=lambda group: -group.cases)),
        )

    def settle_crashes(self, whole: bool) -> list[str]:
        """Says what becomes of the run's crashes. If the `whole` suite crashed, none is kept."""
        dropped = whole and not self._crashes.any_answer
        if dropped:
            self._results.retire(self._crashes.ids)
            self._results.commit()
        return self._crashes.notes(dropped)

    def _note_execution(self, target: Target) -> None:
        if not target.wanted or target.result is None:
            return
        self._crashes.note(target)
        if target.result.status != _OK and not target.built:
            kept = self._results.payload(target.result.id)
            self._count_error(target, Failure(kept.note, hint=kept.hint, group=kept.group))

    def _judgment(self, evaluator: Evaluator, target: Target | None, execution: Target) -> Cell:
        if target is None:
            return _EXCLUDED
        if execution.result is None or execution.result.status == _OK:
            return self.cell(target.result)
        return (
            Cell(Status.OK, value=evaluator.worst) if evaluator.errors_fail else Cell(Status.ERROR)
        )

    def _add(self, block: Block, chunk: str, traces: dict[str, Reach]) -> None:
        self._chunks[block.digest] = chunk
        for step, reach in traces.items():
            for trace, length in reach.items():
                extend(self.traces[step], trace, length)

    def _replay(self, block: Block, chunk: Chunk) -> None:
        cases, replicates = self._plan.evidence.block(block.digest), self._plan.suite.replicates
        for index, cell in enumerate(chunk.executions):
            case_id, replicate = cases[index // replicates].id, index % replicates + 1
            self._listener.executed(case_id, replicate, cell, True)
            for criterion, cells in chunk.judgments.items():
                cached = cells[index].result is not None
                self._listener.judged(case_id, replicate, criterion, cells[index], cached)
            self._listener.case_done()

    def _masked(self, given: Payload) -> Payload:
        payload: Payload = self._secrets.mask(given)
        if not given.masked and (payload is given or payload == given):
            return given
        checksums = self._secrets.checksums(compact([payload.output, payload.artifacts]))
        return payload._replace(masked=True, checksums=checksums)

    def _with_failure(self, target: Target, payload: Payload, failure: Failure) -> Payload:
        # Masked before it is cut, or the start of a secret could be left standing.
        failure = self._secrets.mask(failure)
        cause, detail = failure.cause[:_LONGEST_CAUSE], failure.detail[:_LONGEST_DETAIL]
        self._count_error(target, failure._replace(cause=cause))
        return payload._replace(note=cause, detail=detail, hint=failure.hint, group=failure.group)

    def _count_error(self, target: Target, failure: Failure) -> None:
        step = target.step.name
        key = (step, failure.group or failure.cause)
        if key not in self._errors and len(self._errors) >= _MOST_GROUPS:
            key, failure = (step, ""), Failure("other errors")
        first = ErrorGroup(step, failure.cause, failure.hint, 0, target.case.id)
        group = self._errors.get(key, first)
        self._errors[key] = group._replace(cases=group.cases + 1)


def _digest(value: Any) -> str:
    return digest(value) + order_of(value)
