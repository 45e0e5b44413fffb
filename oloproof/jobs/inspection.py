"""Reading cases back out of stored runs, one at a time."""

import math
from collections.abc import Collection, Iterator, Sequence
from heapq import nsmallest

from oloproof.core.details import CaseCalls, CaseDetail, Stored, went_wrong
from oloproof.core.metrics import Metric
from oloproof.core.records import Cell, Chunk, Payload, Status
from oloproof.core.runs import Run
from oloproof.core.trials import has_passed
from oloproof.core.values import is_number
from oloproof.errors import UsageError, closest, suggest
from oloproof.policy.alignment import aligned
from oloproof.policy.assessment import Assessment
from oloproof.policy.blame import Concern, blamed
from oloproof.policy.decision import Ruling
from oloproof.policy.observations import Observation, observations
from oloproof.store.evidence import Evidence


def require_criterion(runs: Sequence[Run], criterion: str | None) -> None:
    known = [step for run in runs for step in run.criteria]
    if criterion is not None and criterion not in known:
        hint = suggest(criterion, known) or "Leave out --criterion."
        raise UsageError(f"no case was judged on '{criterion}'. {hint}")


def judged_on(chunk: Chunk, criterion: str | None) -> list[str]:
    return [name for name in chunk.judgments if criterion in (None, name)]


def all_cases(evidence: Evidence, run: Run) -> Iterator[CaseDetail]:
    for observation in observations(run, evidence):
        yield from details_of(evidence, observation)


def failures(evidence: Evidence, run: Run, criterion: str | None) -> Iterator[CaseDetail]:
    for observation in observations(run, evidence):
        yield from details_of(evidence, observation, criterion, failures_only=True)


def worst_scores(
    evidence: Evidence, run: Run, metric: Metric, limit: int | None
) -> tuple[list[CaseDetail], int]:
    """The answers that scored worst, after those that are missing, and the number of all."""
    sign = -1 if metric.lower_is_better else 1
    ranked = sorted(
        (-math.inf if value is None else sign * value, place, index)
        for place, found in enumerate(observations(run, evidence))
        for index, value in enumerate(found.values(metric) or ())
    )
    wanted = {place for _, place, _ in ranked[:limit]}
    details = {
        place: [*details_of(evidence, found, metric.name)]
        for place, found in enumerate(observations(run, evidence))
        if place in wanted
    }
    return [details[place][index] for _, place, index in ranked[:limit]], len(ranked)


def count_failures(evidence: Evidence, run: Run, criterion: str | None) -> int:
    return sum(
        any(map(went_wrong, cells))
        for chunk in map(evidence.chunk, run.chunks)
        for cells in zip(
            chunk.executions,
            *(chunk.judgments[name] for name in judged_on(chunk, criterion)),
            strict=True,
        )
    )


def count_built(evidence: Evidence, run: Run) -> tuple[int, int]:
    """How many answers a run has, and how many of those were not judged on every criterion."""
    answered = unjudged = 0
    for chunk in map(evidence.chunk, run.chunks):
        for execution, *verdicts in zip(chunk.executions, *chunk.judgments.values(), strict=True):
            if execution.status != Status.NOT_BUILT:
                answered += 1
                unjudged += any(cell.status == Status.NOT_BUILT for cell in verdicts)
    return answered, unjudged


def cases_named(evidence: Evidence, run: Run, ids: Collection[str]) -> dict[str, list[CaseDetail]]:
    wanted, found = set(ids), {}
    others: list[str] = []
    for observation in observations(run, evidence) if wanted else ():
        if observation.case.id in wanted:
            found[observation.case.id] = [*details_of(evidence, observation)]
            if len(found) == len(wanted):
                break
        elif len(others) < 5000:
            others.append(observation.case.id)
    for case_id in wanted.difference(found):
        near = closest(case_id, others)
        hint = f"Did you mean '{near}'?" if near else "--all lists those that it has."
        raise UsageError(f"{run.id} has no case '{case_id}'. {hint}")
    return found


def baseline_cases(
    evidence: Evidence, candidate: Run, baseline: Run, ids: Collection[str]
) -> dict[str, list[CaseDetail]]:
    """For each of these ids of the candidate, the baseline's case that stands beside it."""
    wanted, found = set(ids), {}
    for new, old in aligned((candidate, baseline), evidence) if wanted else ():
        if new is None or new.case.id not in wanted:
            continue
        if old is None:
            raise UsageError(
                f"no case of the baseline pairs with '{new.case.id}'. "
                f"`oloproof inspect {candidate.id} --case ID` shows it alone."
            )
        found[new.case.id] = [*details_of(evidence, old)]
        if len(found) == len(wanted):
            break
    return found


def calls_of(evidence: Evidence, details: Sequence[CaseDetail]) -> list[CaseCalls]:
    found = []
    for detail in details:
        result = detail.execution.cell.result
        observed = None if result is None else evidence.results.observed(result)
        found.append(CaseCalls(detail, observed and [*map(evidence.calls.get, observed.calls)]))
    return found


def cases_behind(
    evidence: Evidence, assessment: Assessment, ruling: Ruling, most: int = 10
) -> tuple[list[CaseDetail], int]:
    """The first few cases that count against a rule, and how many there are."""
    metric = assessment.metric(ruling.rule.metric)
    criterion = None if metric.source else metric.criterion
    ranked = [*blamed(evidence, assessment, Concern.of(ruling.rule))]
    shown = (
        max(details_of(evidence, found, criterion), key=lambda each: not has_passed(each))
        for _, found in nsmallest(most, ranked, key=lambda each: each[0])
    )
    return [*shown], len(ranked)


def details_of(
    evidence: Evidence,
    observation: Observation,
    criterion: str | None = None,
    failures_only: bool = False,
) -> Iterator[CaseDetail]:
    def stored(cell: Cell) -> Stored:
        if cell.result is None:
            return Stored(cell, Payload())
        score = evidence.results.get(cell.result).value if isinstance(cell.value, bool) else None
        return Stored(cell, evidence.payload(cell.result), score if is_number(score) else None)

    judgments = {
        name: observation.judgments(name) for name in judged_on(observation.chunk, criterion)
    }
    for index, execution in enumerate(observation.executions()):
        own = [execution, *(cells[index] for cells in judgments.values())]
        if not failures_only or any(map(went_wrong, own)):
            verdicts = {name: stored(cells[index]) for name, cells in judgments.items()}
            yield CaseDetail(observation.case, index + 1, stored(execution), verdicts)
