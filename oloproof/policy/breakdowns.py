"""Counts that explain a metric and decide nothing: a confusion matrix, or a judge's two orders."""

from collections import Counter
from collections.abc import Iterator

from oloproof.core.classes import class_of, true_label
from oloproof.core.metrics import Family, Metric
from oloproof.core.records import Case, Cell
from oloproof.core.runs import Run
from oloproof.core.verdicts import CLAIMS, ORDERS
from oloproof.policy.class_tally import predicted_label
from oloproof.policy.observations import Records, observations

Breakdown = list[tuple[str, str, int]]
"""Two words, and how many answers had them, with the largest count first.

For a classifier the words are the true and the predicted label. For a pairwise judge they are the
place that it preferred in each order. For faithfulness the first is NO_CLAIMS.
"""

NO_CLAIMS = "no claims"

_FAMILIES = (Family.CLASSIFIER, Family.FAITHFULNESS, Family.PAIRWISE)


def breakdowns(run: Run, records: Records) -> dict[str, Breakdown]:
    metrics = [metric for metric in run.metrics if metric.family in _FAMILIES]
    counts = {metric.name: Counter[tuple[str, str]]() for metric in metrics}
    for found in observations(run, records) if metrics else ():
        for metric in metrics:
            for cell in found.judgments(metric.name):
                counts[metric.name].update(_words(metric, found.case, cell, records))
    return {name: _spelt_alike(each) for name, each in counts.items()}


def _words(metric: Metric, case: Case, cell: Cell, records: Records) -> Iterator[tuple[str, str]]:
    if metric.family == Family.CLASSIFIER:
        if (predicted := predicted_label(cell, records)) is not None:
            yield true_label(case, metric.truth) or "", predicted
    elif cell.result is not None and cell.value is not None:
        facts = records.payload(cell.result).artifacts or {}
        if ORDERS in facts:
            yield facts[ORDERS][0], facts[ORDERS][1]
        elif facts.get(CLAIMS) == 0:
            yield NO_CLAIMS, ""


def _spelt_alike(counts: Counter[tuple[str, str]]) -> Breakdown:
    """A class that the dataset spells "1" and the system `true` gets the dataset's spelling."""
    spelling = {class_of(pair[side]): pair[side] for side in (1, 0) for pair in counts}
    merged: Counter[tuple[str, str]] = Counter()
    for (first, second), number in counts.items():
        merged[spelling[class_of(first)], spelling[class_of(second)]] += number
    return [(*pair, number) for pair, number in merged.most_common()]
