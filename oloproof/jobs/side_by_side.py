"""Several runs' answers side by side. The runs are read in passes, and never held whole."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from oloproof.core.details import CaseDetail, SideBySide, went_wrong
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.runs import Run
from oloproof.errors import UsageError, closest
from oloproof.jobs.inspection import details_of, judged_on
from oloproof.policy.alignment import aligned, is_pair
from oloproof.policy.losses import is_lost
from oloproof.policy.observations import Observation
from oloproof.store.evidence import Evidence

_NOISE = 0.1  # A score that falls by less than this share of its range has not regressed.
_REGRESSED, _FAILED, _FINE = range(3)
_Found = dict[str, Observation]


class SideBySideRuns:
    def __init__(
        self,
        evidence: Evidence,
        runs: Mapping[str, Run],
        baseline: str | None = None,
        criterion: str | None = None,
    ) -> None:
        """With a `criterion`, no other is read."""
        self._criterion = criterion
        self._evidence = evidence
        self.runs = runs
        self.baseline = baseline
        earlier = {m.identity: m for m in runs[baseline].metrics} if baseline else {}
        self._comparable = {
            side: [
                (metric, earlier.get(metric.identity, metric))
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
            if (name := self._newest(found).case.id) == case_id:
                return self._side_by_side(found)
            if len(others) < 5000:
                others.append(name)
        near = closest(case_id, others)
        hint = f"Did you mean {near!r}?" if near else "Leave out --case to list them."
        raise UsageError(f"there is no case '{case_id}'. {hint}")

    def worst_first(self, failures_only: bool = False) -> Iterator[SideBySide]:
        for wanted in (_REGRESSED, _FAILED) if failures_only else (_REGRESSED, _FAILED, _FINE):
            ranks = self._ranks[: self._ranks.rfind(wanted) + 1]
            for rank, found in zip(ranks, self._cases(), strict=False):
                if rank == wanted:
                    yield self._side_by_side(found)

    @cached_property
    def _ranks(self) -> bytes:
        return bytes(
            _REGRESSED
            if self._regressed(found)
            else _FAILED
            if _failed(found, self._criterion)
            else _FINE
            for found in self._cases()
        )

    def _cases(self) -> Iterator[_Found]:
        for row in aligned([*self.runs.values()], self._evidence):
            yield {side: each for side, each in zip(self.runs, row, strict=True) if each}

    def _side_by_side(self, found: _Found) -> SideBySide:
        answers = {
            side: max(details_of(self._evidence, each, self._criterion), key=_went_wrong)
            for side, each in found.items()
        }
        return SideBySide(self._newest(found).case, answers, frozenset(self._regressed(found)))

    def _newest(self, found: _Found) -> Observation:
        """The side that names a case. The baseline may have it under an older id."""
        return found[min(found, key=lambda side: side == self.baseline)]

    def _regressed(self, found: _Found) -> list[str]:
        if (before := found.get(self.baseline or "")) is None:
            return []
        return [
            side
            for side, metrics in self._comparable.items()
            if (now := found.get(side)) and is_pair(now, before)
            if any(_fell(now, before, *pair) for pair in metrics)
        ]


def _fell(now: Observation, before: Observation, metric: Metric, earlier: Metric) -> bool:
    if metric.kind == MetricKind.PREFERENCE:
        return sum(filter(None, now.values(metric) or ())) < 0
    new, old = now.values(metric), before.values(earlier)
    if new is None or old is None or new == old:
        return False
    if metric.kind != MetricKind.MEAN:  # A case that passed and now crashes has regressed too.
        return is_lost(old, new, missing_before=False, missing_now=False)
    sign = -1 if metric.lower_is_better else 1
    noise = _NOISE * ((metric.high or 0) - metric.low)
    return _score(new, sign) < _score(old, sign) - noise


def _score(values: list[float | None], sign: int) -> float:
    return sum(float("-inf") if v is None else sign * v for v in values) / len(values)


def _went_wrong(detail: CaseDetail) -> bool:
    return any(went_wrong(each.cell) for each in (detail.execution, *detail.judgments.values()))


def _failed(found: _Found, criterion: str | None) -> bool:
    return any(
        went_wrong(cell)
        for each in found.values()
        for cells in (each.executions(), *map(each.judgments, judged_on(each.chunk, criterion)))
        for cell in cells
    )
