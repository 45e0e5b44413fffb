"""Several runs' answers side by side. The runs are read in passes, and never held whole."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from oloproof.core.details import CaseCalls, CaseDetail, SideBySide, went_wrong
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Status
from oloproof.core.runs import Run
from oloproof.errors import UsageError, closest
from oloproof.jobs.inspection import calls_of, details_of, judged_on
from oloproof.policy.alignment import aligned, is_pair
from oloproof.policy.losses import is_lost
from oloproof.policy.observations import Observation, Values
from oloproof.store.evidence import Evidence

_NOISE = 0.1  # A score that falls by less than this share of its range has not regressed.
_REGRESSED, _FAILED, _FINE = range(3)
_Found = dict[str, Observation]


class SideBySideRuns:
    """Lines up the answers that several runs gave to each case."""

    def __init__(
        self,
        evidence: Evidence,
        runs: Mapping[str, Run],
        baseline: str | None = None,
        criterion: str | None = None,
        tests_baseline: bool = False,
        held_down: Collection[str] = (),
    ) -> None:
        """With a `criterion`, no other is read. A baseline is tested if it is also a variant.

        `held_down` names the metrics for which the rules say that lower is better.
        """
        self._criterion = criterion
        self.evidence = evidence
        self.tested = [side for side in runs if tests_baseline or side != baseline]
        self.runs = runs
        self.baseline = baseline
        declared = {m.name for run in runs.values() for m in run.metrics if m.lower_is_better}
        self.lower_is_better = declared.union(held_down)
        earlier = {m.identity: m for m in runs[baseline].metrics} if baseline else {}
        self._comparable = {
            side: [
                (
                    metric._replace(lower_is_better=metric.name in self.lower_is_better),
                    earlier.get(metric.identity, metric),
                )
                for metric in run.metrics
                if metric.is_criterion
                if metric.identity in earlier or metric.kind == MetricKind.PREFERENCE
                if criterion in (None, metric.name)
            ]
            for side, run in runs.items()
            if side != baseline
        }

    @property
    def total(self) -> int:
        return len(self._ranks)

    def named(self, case_id: str) -> SideBySide:
        others: list[str] = []
        for found in self._cases():
            if (name := self.newest(found).case.id) == case_id:
                return self.side_by_side(found)
            if len(others) < 5000:
                others.append(name)
        near = closest(case_id, others)
        hint = f"Did you mean {near!r}?" if near else "Leave out --case to list them."
        raise UsageError(f"there is no case '{case_id}'. {hint}")

    def worst_first(self, failures_only: bool = False) -> Iterator[SideBySide]:
        return map(self.side_by_side, self.ranked(failures_only))

    def ranked(self, failures_only: bool = False) -> Iterator[_Found]:
        """What each run has for each case: the regressions, then the failures, then the rest."""
        for wanted in (_REGRESSED, _FAILED) if failures_only else (_REGRESSED, _FAILED, _FINE):
            ranks = self._ranks[: self._ranks.rfind(wanted) + 1]
            for rank, found in zip(ranks, self._cases(), strict=False):
                if rank == wanted:
                    yield found

    def side_by_side(self, found: _Found) -> SideBySide:
        answers = {
            side: max(details_of(self.evidence, each, self._criterion), key=_went_wrong)
            for side, each in found.items()
        }
        return SideBySide(self.newest(found).case, answers, self.regressed(found))

    def calls(self, detail: CaseDetail) -> CaseCalls:
        return calls_of(self.evidence, [detail])[0]

    def newest(self, found: _Found) -> Observation:
        """The side that names a case. The baseline may have it under an older id."""
        return found[min(found, key=lambda side: side == self.baseline)]

    def regressed(self, found: _Found) -> dict[str, list[str]]:
        """For each side that did worse than the baseline on this case, the criteria."""
        if (before := found.get(self.baseline or "")) is None:
            return {}
        return {
            side: fell
            for side, metrics in self._comparable.items()
            if (now := found.get(side)) and is_pair(now, before)
            if (fell := [own.name for own, earlier in metrics if _fell(now, before, own, earlier)])
        }

    @cached_property
    def _ranks(self) -> bytes:
        return bytes(map(self._rank, self._cases()))

    def _rank(self, found: _Found) -> int:
        if self.regressed(found):
            return _REGRESSED
        tested = (found[side] for side in self.tested if side in found)
        return _FAILED if any(_failed(each, self._criterion) for each in tested) else _FINE

    def _cases(self) -> Iterator[_Found]:
        for row in aligned([*self.runs.values()], self.evidence):
            yield {side: each for side, each in zip(self.runs, row, strict=True) if each}


def _fell(now: Observation, before: Observation, metric: Metric, earlier: Metric) -> bool:
    if metric.kind == MetricKind.PREFERENCE:
        return sum(filter(None, now.values(metric) or ())) < 0
    new, old = now.values(metric), before.values(earlier)
    if new is None or old is None or new == old:
        return False
    if any(cell.status == Status.NOT_BUILT for cell in now.judgments(metric.name)):
        return any(map(went_wrong, now.executions())) and None not in old
    if metric.kind != MetricKind.MEAN:  # A case that passed and now crashes has regressed too.
        if metric.lower_is_better:
            new, old = _negated(new), _negated(old)
        return is_lost(old, new, missing_before=False, missing_now=False)
    sign = -1 if metric.lower_is_better else 1
    noise = _NOISE * ((metric.high or 0) - metric.low)
    return _score(new, sign) < _score(old, sign) - noise


def _negated(verdicts: Values) -> Values:
    return [None if each is None else not each for each in verdicts]


def _score(values: list[float | None], sign: int) -> float:
    return sum(float("-inf") if v is None else sign * v for v in values) / len(values)


def _went_wrong(detail: CaseDetail) -> bool:
    return any(went_wrong(each.cell) for each in (detail.execution, *detail.judgments.values()))


def _failed(each: Observation, criterion: str | None) -> bool:
    return any(
        went_wrong(cell)
        for cells in (each.executions(), *map(each.judgments, judged_on(each.chunk, criterion)))
        for cell in cells
    )
