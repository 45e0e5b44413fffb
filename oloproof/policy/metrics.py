"""Measuring a run: each metric, each rule's share of it, and each slice, in one pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from oloproof.core.records import Case
from oloproof.core.runs import Metric, Run
from oloproof.core.values import ABSENT, as_text, lookup, split_path
from oloproof.expr import Expression
from oloproof.policy.measurement import Measurement, Query
from oloproof.policy.observations import ANY_CASE, Records, column, observations, selects
from oloproof.policy.tally import Tally

MOST_SLICE_VALUES = 500
NO_VALUE = "(none)"
OTHER_VALUES = "(others)"

Slices = dict[str, dict[str, dict[str, Measurement]]]
"""By slice, by value, by metric."""


class Measured(NamedTuple):
    queries: dict[Query, Measurement]
    slices: Slices

    def to_json(self) -> Any:
        return [[*self.queries.items()], self.slices]

    @classmethod
    def from_json(cls, data: Any) -> Measured:
        queries, slices = data
        return cls(
            {Query(*query): Measurement.from_json(found) for query, found in queries},
            {
                path: {
                    value: {name: Measurement.from_json(found) for name, found in row.items()}
                    for value, row in rows.items()
                }
                for path, rows in slices.items()
            },
        )


def measure(run: Run, records: Records, queries: Sequence[Query], confidence: float) -> Measured:
    tallies, slices = count_cases(run, records, queries, run.slices)
    return Measured(
        {query: tally.measure(confidence) for query, tally in tallies.items()},
        {
            path: {
                value: {name: tally.measure(confidence) for name, tally in row.items()}
                for value, row in rows.items()
            }
            for path, rows in slices.items()
        },
    )


def count_cases(
    run: Run, records: Records, queries: Sequence[Query], paths: Sequence[str] = ()
) -> tuple[dict[Query, Tally], dict[str, dict[str, dict[str, Tally]]]]:
    metrics = {metric.name: metric for metric in run.metrics}
    tallies = {query: Tally(metrics[query.metric]) for query in queries}
    wheres = {query: Expression(query.where) for query in queries if query.where}
    slices: dict[str, dict[str, dict[str, Tally]]] = {path: {} for path in paths}
    needs_cases = bool(wheres or paths or run.grouped or run.replicates > 1)
    listed = 0
    for chunk in () if needs_cases else map(records.chunk, run.chunks):
        for tally in tallies.values():
            for seen, number in Counter(column(chunk, tally.metric)).items():
                tally.add(ANY_CASE, None if seen is None else [*seen], number)
        listed += len(chunk.executions)
    for observation in observations(run, records) if needs_cases else ():
        case = observation.case
        values = {name: observation.values(metric) for name, metric in metrics.items()}
        for query, tally in tallies.items():
            tally.add(case, values[query.metric] if selects(wheres.get(query), case) else None)
        for path, rows in slices.items():
            for name, tally in _slice_row(rows, path, case, run.metrics).items():
                tally.add(case, values[name])
        listed += 1
    for tally in tallies.values() if listed < run.cases else ():
        tally.add(ANY_CASE, [None] * run.replicates, run.cases - listed)
    return tallies, slices


def _slice_row(
    rows: dict[str, dict[str, Tally]], path: str, case: Case, metrics: Sequence[Metric]
) -> dict[str, Tally]:
    key = path.removeprefix("metadata.")
    found = case.metadata.get(key, lookup(case.metadata, split_path(key)))
    value = NO_VALUE if found is ABSENT or found is None else as_text(found)
    if value not in rows and len(rows) >= MOST_SLICE_VALUES:
        value = OTHER_VALUES
    if value not in rows:
        rows[value] = {metric.name: Tally(metric) for metric in metrics}
    return rows[value]
