"""Measuring a run: each metric, each rule's share of it, and each slice, in one pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case
from oloproof.core.runs import Run
from oloproof.core.values import ABSENT, as_text, lookup, split_path
from oloproof.expr import Expression
from oloproof.expr.literals import items_in
from oloproof.policy.breakdowns import Breakdown, breakdowns
from oloproof.policy.class_tally import ClassTally, predictions
from oloproof.policy.measurement import Measurement, Query
from oloproof.policy.observations import ANY_CASE, Records, column, observations, selects
from oloproof.policy.tally import Tally
from oloproof.stats.methods import Methods

AnyTally = Tally | ClassTally
MOST_SLICE_VALUES = 500
NO_VALUE = "(none)"
OTHER_VALUES = "(others)"

Slices = dict[str, dict[str, dict[str, Measurement]]]
"""By slice, by value, by metric."""

Memo = Callable[[Any, Callable[[], Any]], Any]
"""Gives what is remembered under a key, or else computes it. An edit then recounts one chunk."""


class Measured(NamedTuple):
    """All the measurements of one run."""

    queries: dict[Query, Measurement]
    slices: Slices
    breakdowns: Mapping[str, Breakdown] = {}

    def to_json(self) -> Any:
        return [[*self.queries.items()], self.slices, {**self.breakdowns}]

    @classmethod
    def from_json(cls, data: Any) -> Measured:
        queries, slices, counted = data
        return cls(
            {Query(*query): Measurement.from_json(found) for query, found in queries},
            {
                path: {
                    value: {name: Measurement.from_json(found) for name, found in row.items()}
                    for value, row in rows.items()
                }
                for path, rows in slices.items()
            },
            counted,
        )


def own_metrics(run: Run) -> list[Metric]:
    """Those that a run has by itself. A preference exists only against a baseline."""
    return [metric for metric in run.metrics if metric.kind != MetricKind.PREFERENCE]


def measure(
    run: Run, records: Records, queries: Sequence[Query], methods: Methods, memo: Memo
) -> Measured:
    tallies, slices = count_cases(run, records, queries, run.slices, memo)
    return Measured(
        {query: tally.measure(methods) for query, tally in tallies.items()},
        {
            path: {
                value: {name: tally.measure(methods) for name, tally in row.items()}
                for value, row in rows.items()
            }
            for path, rows in slices.items()
        },
        breakdowns(run, records),
    )


def count_cases(
    run: Run,
    records: Records,
    queries: Sequence[Query],
    paths: Sequence[str] = (),
    memo: Memo = lambda key, compute: compute(),
) -> tuple[dict[Query, AnyTally], dict[str, dict[str, dict[str, AnyTally]]]]:
    metrics = own_metrics(run)
    tallies = {query: _tally(run.metric(query.metric)) for query in queries}
    wheres = {query: Expression(query.where) for query in queries if query.where}
    slices: dict[str, dict[str, dict[str, AnyTally]]] = {path: {} for path in paths}
    classifies = any(metric.counts_classes for metric in metrics)
    needs_cases = bool(wheres or paths or run.grouped or run.replicates > 1 or classifies)
    listed = 0
    counted = [tally.metric for tally in tallies.values()]
    for chunk in () if needs_cases else run.chunks:
        key = ["counts", chunk, [[metric.source, metric.criterion] for metric in counted]]
        cases, columns = memo(key, partial(_count_chunk, records, chunk, counted))
        for tally, counts in zip(tallies.values(), columns, strict=True):
            assert isinstance(tally, Tally)
            for seen, number in counts:
                tally.add(ANY_CASE, None if seen is None else [*seen], number)
        listed += cases
    for found in observations(run, records) if needs_cases else ():
        case = found.case
        values: dict[str, Any] = {
            m.name: predictions(found, m, records) if m.counts_classes else found.values(m)
            for m in metrics
        }
        for query, tally in tallies.items():
            tally.add(case, values[query.metric] if selects(wheres.get(query), case) else None)
        for path, rows in slices.items():
            for row in _slice_rows(rows, path, case, metrics):
                for name, tally in row.items():
                    tally.add(case, values[name])
        listed += 1
    for tally in tallies.values() if listed < run.cases else ():
        tally.add(ANY_CASE, [None] * run.replicates, run.cases - listed)
    return tallies, slices


def _count_chunk(records: Records, digest: str, metrics: Sequence[Metric]) -> list[Any]:
    """Its number of cases, and how often each metric has each value."""
    chunk = records.chunk(digest)
    return [len(chunk.executions), [[*Counter(column(chunk, m)).items()] for m in metrics]]


def _tally(metric: Metric) -> AnyTally:
    return ClassTally(metric) if metric.counts_classes else Tally(metric)


def _slice_rows(
    rows: dict[str, dict[str, AnyTally]], path: str, case: Case, metrics: Sequence[Metric]
) -> Iterator[dict[str, AnyTally]]:
    """The rows that count this case. With a list of tags, that is one row for each tag."""
    given = set()
    for value in slice_values(path, case):
        name = value if value in rows or len(rows) < MOST_SLICE_VALUES else OTHER_VALUES
        if name not in rows:
            rows[name] = {metric.name: _tally(metric) for metric in metrics}
        if name not in given:
            given.add(name)
            yield rows[name]


def slice_values(path: str, case: Case) -> list[str]:
    """The case's value at this path of its metadata, or each of its tags there."""
    key = path.removeprefix("metadata.")
    found = case.metadata.get(key, lookup(case.metadata, split_path(key)))
    tags = (
        (items or [None]) if found != "" and isinstance(items := items_in(found), list) else [found]
    )
    return [NO_VALUE if tag is ABSENT or tag is None else as_text(tag) for tag in tags]
