"""The page's tables. A cell is a text, or has a `text` with a `link`, `bar` or `order`."""

from collections.abc import Iterator
from typing import Any

from oloproof.core.metrics import Metric
from oloproof.experiments.ranking import Ranking
from oloproof.policy.assessment import Assessment
from oloproof.policy.measurement import Measurement, Query
from oloproof.policy.metrics import own_metrics
from oloproof.report import rows
from oloproof.report.confusion import Confusion, confusions
from oloproof.report.html.bars import level_bar
from oloproof.report.html.groups import confusion_link, metric_link, slice_link
from oloproof.report.ranking import ranking_grid

Data = dict[str, Any]

_MOST_CLASSES = 20


def assessment_tables(assessment: Assessment) -> Iterator[Data]:
    comparison = assessment.comparison
    own = _table("Candidate's metrics" if comparison else "Metrics", rows.metrics_grid(assessment))
    for row, query in zip(own["rows"], assessment.measured.queries, strict=False):
        row[0] = {"text": row[0], "link": metric_link(query)}
    yield own
    if comparison is not None and not assessment.borrowed:
        before = Assessment(comparison.baseline, comparison.measured, comparison.confidence)
        yield _table("Baseline's metrics", rows.metrics_grid(before))
    yield from map(_confusion_table, confusions(assessment, _MOST_CLASSES))
    for path in assessment.measured.slices if own_metrics(assessment.run) else ():
        yield _slice_table(assessment, path)


def ranking_table(ranking: Ranking) -> Data:
    """Tokens stand in for a cost that is unknown, and are never sorted among dollars."""
    table: Data = _table("Ranking", ranking_grid(ranking)) | {"named": 1}
    costs = [entry.figure("cost") for entry in ranking.entries]
    if all(cost is None for cost in costs):
        costs = [entry.spend.tokens or None for entry in ranking.entries]
    for row, entry, cost in zip(table["rows"], ranking.entries, costs, strict=True):
        row[1] = {"text": row[1], "link": {"side": entry.variant}}
        row[-4] = {"text": row[-4], "order": cost}
    return table


def _table(title: str, grid: rows.Grid) -> Data:
    return {"title": title, "headers": grid.headers, "rows": grid.rows}


def _confusion_table(found: Confusion) -> Data:
    cells = [
        [
            {"text": text, "link": confusion_link(found.metric, *pair)} if pair else text
            for text, pair in zip(*row, strict=True)
        ]
        for row in zip(found.grid.rows, found.pairs, strict=True)
    ]
    return _table(found.title, found.grid) | {"rows": cells}


def _slice_table(assessment: Assessment, path: str) -> Data:
    metrics, slices = own_metrics(assessment.run), rows.worst_slices_first(assessment, path)
    reaches = {
        metric.name: max(
            (end or 0 for _, r in slices for end in r[metric.name].interval[:3]), default=0
        )
        for metric in metrics
    }

    def cell(value: str, metric: Metric, found: Measurement) -> Data:
        interval = found.interval
        if found.observed < assessment.run.min_slice_support:
            interval = interval._replace(lower=interval.estimate, upper=interval.estimate)
        drawn = level_bar("", metric, interval, [], reaches[metric.name])
        return {
            "text": rows.slice_cell(assessment, metric, found),
            "link": slice_link(path, value) | metric_link(Query(metric.name)),
            "bar": None if interval.estimate is None else [drawn[n] for n in ("from", "to", "at")],
        }

    return {
        "title": f"By {path}",
        "headers": [path, *(metric.name for metric in metrics)],
        "rows": [
            [
                {"text": rows.slice_name(value), "link": slice_link(path, value)},
                *(cell(value, metric, row[metric.name]) for metric in metrics),
            ]
            for value, row in slices
        ],
    }
