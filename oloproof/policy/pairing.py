"""Two runs, case beside case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from oloproof.core.records import Cell, Status
from oloproof.core.rules import Rule
from oloproof.core.runs import Run
from oloproof.expr import Expression, ExpressionError
from oloproof.policy.alignment import aligned, is_pair
from oloproof.policy.confirmation import extra_samples
from oloproof.policy.losses import Losses, count_losses
from oloproof.policy.measurement import Measurement, Query
from oloproof.policy.observations import Observation, Records, Values, selects
from oloproof.policy.pair_kinds import pair_tally
from oloproof.policy.pair_tally import SAME_CALLS, SAME_RESULTS, Difference, PairTally
from oloproof.stats.methods import Methods


class Paired(NamedTuple):
    """All the differences between two runs."""

    differences: dict[Query, Difference]
    left_out: dict[str, int]  # By reason.
    models: Sequence[Sequence[str]] = ((), ())  # Named in the candidate's and baseline's replies.
    losses: Mapping[str, Losses] = {}  # By the id of a `max_lost` rule.

    def to_json(self) -> Any:
        return [[*self.differences.items()], self.left_out, self.models, {**self.losses}]

    @classmethod
    def from_json(cls, data: Any) -> Paired:
        differences = {
            Query(*query): Difference(Measurement.from_json(found), *rest)
            for query, (found, *rest) in data[0]
        }
        return cls(differences, data[1], data[2], {n: Losses(*each) for n, each in data[3].items()})


def pair(
    candidate: Run,
    baseline: Run,
    records: Records,
    queries: Sequence[Query],
    methods: Methods,
    loss_rules: Sequence[Rule] = (),
) -> Paired:
    """Pair two runs' cases, and measure their differences.

    The queries must include those of the `loss_rules`.
    """
    tallies, left_out = count_pairs(candidate, baseline, records, queries)
    remote = candidate.remote or baseline.remote
    losses = {}
    for rule in loss_rules:
        tally = tallies[Query(rule.metric, rule.where)]
        samples = extra_samples(candidate, baseline, rule, records)
        losses[rule.id] = count_losses(tally.changes, tally.metric, rule, samples)
    return Paired(
        {query: tally.measure(methods, remote) for query, tally in tallies.items()},
        left_out,
        [_models(run, records) for run in (candidate, baseline)],
        losses,
    )


def _models(run: Run, records: Records) -> list[str]:
    has_calls = any(
        spend.tokens or spend.unpriced for spend in (*run.spent.values(), *run.saved.values())
    )
    chunks = map(records.chunk, run.chunks if has_calls else ())
    return sorted({name for chunk in chunks for name in chunk.models})


def count_pairs(
    candidate: Run, baseline: Run, records: Records, queries: Sequence[Query]
) -> tuple[dict[Query, PairTally], dict[str, int]]:
    tallies = {query: pair_tally(candidate.metric(query.metric)) for query in queries}
    wheres = {query: Expression(query.where) for query in queries if query.where}
    left_out: Counter[str] = Counter()
    pairs = 0
    for new, old in aligned((candidate, baseline), records):
        if new is not None and old is not None and is_pair(new, old):
            pairs += 1
            same = _sameness(new, old)
            for query, tally in tallies.items():
                now = tally.values(new, False) if selects(wheres.get(query), new.case) else None
                before = tally.values(old, True)
                if before and tally.metric.errors_fail:
                    before = without_outages(before, old, records)
                tally.add(new.case, now, before, same)
            continue
        left_out[_why_unpaired(new, old)] += 1
        for query, tally in tallies.items():
            for side, each in (("candidate alone", new), ("baseline alone", old)):
                is_counted = each is not None and tally.values(each, each is old) is not None
                if each is not None and is_counted and _may_select(each, wheres.get(query)):
                    tally.counts[side] += 1
    for tally in tallies.values():
        tally.pairs_of_runs = pairs, min(candidate.cases, baseline.cases)
    return tallies, dict(left_out)


def without_outages(values: Values, found: Observation, records: Records) -> Values:
    """Under `on_execution_error: fail`, an outage of the baseline would hide what was lost."""

    def is_outage(cell: Cell) -> bool:
        if cell.status == Status.OK or cell.result is None:
            return False
        return cell.status == Status.TIMEOUT or records.payload(cell.result).is_outage

    return [None if is_outage(c) else v for v, c in zip(values, found.executions(), strict=False)]


def _why_unpaired(new: Observation | None, old: Observation | None) -> str:
    if new is None or old is None:
        return f"only in the {'baseline' if new is None else 'candidate'}"
    if (new.case.input_digest, new.case.expected) == (old.case.input_digest, old.case.expected):
        return "with other assertions"
    part = "input" if new.case.input_digest != old.case.input_digest else "expected"
    return f"with another {part}"


def _may_select(unpaired: Observation, where: Expression | None) -> bool:
    """Whether a rule's `where` would have chosen this case, had it found a partner."""
    try:
        return where is None or where.selects(unpaired.case.scope())
    except ExpressionError:  # An older dataset need not fit today's `where`.
        return True


def _sameness(new: Observation, old: Observation) -> str:
    if None not in (results := _results(old)) and results == _results(new):
        return SAME_RESULTS
    return (
        SAME_CALLS if new.chunk.samples and new.samples() and new.samples() == old.samples() else ""
    )


def _results(observation: Observation) -> list[int | None]:
    return [c.result if c.status == Status.OK else None for c in observation.executions()]
