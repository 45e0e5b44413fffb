"""Counts a classifier's predictions, for its precision, recall, F1 or macro-F1."""

from collections import Counter
from collections.abc import Sequence

from oloproof.core.classes import PREDICTED, class_of, true_label
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case, Cell, Status
from oloproof.policy.measurement import Measurement, spanning
from oloproof.policy.observations import Observation, Records
from oloproof.policy.units import Representatives
from oloproof.stats import classifiers
from oloproof.stats.classifiers import Counts
from oloproof.stats.interval import Interval
from oloproof.stats.methods import Methods

NO_ANSWER = "(no answer)"
"""The prediction of a case that failed without one, as under `on_execution_error: fail`."""

_BINARY = {
    MetricKind.PRECISION.value: classifiers.precision_interval,
    MetricKind.RECALL.value: classifiers.recall_interval,
    MetricKind.F1.value: classifiers.f1_interval,
}
_Cells = Counter[tuple[str, str | None]]
"""Cases by their true and their predicted class. None is missing."""


def predicted_label(cell: Cell, records: Records) -> str | None:
    """None if the case is missing."""
    if cell.value is None:
        return None
    facts = records.payload(cell.result).artifacts if cell.result else None
    return str(facts[PREDICTED]) if facts else NO_ANSWER


def predictions(found: Observation, metric: Metric, records: Records) -> list[str | None] | None:
    """What `ClassTally.add` takes. Predictions cannot be averaged, so only the first is read."""
    cell = found.judgments(metric.name)[0]
    return None if cell.status == Status.NOT_APPLICABLE else [predicted_label(cell, records)]


class ClassTally:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self._sample = Representatives[tuple[str, str | None]]()
        self._cases: Counter[str] = Counter()

    def add(self, case: Case, labels: Sequence[str | None] | None, times: int = 1) -> None:
        """`labels` is None if the case is excluded."""
        if labels is None:
            self._cases["excluded"] += times
            return
        self._cases["missing" if labels[0] is None else "observed"] += times
        truth = class_of(true_label(case, self.metric.truth) or "")
        self._sample.add(case, (truth, labels[0] and class_of(labels[0])), times)

    def measure(self, methods: Methods) -> Measurement:
        cells, cases = Counter(self._sample.values()), self._cases
        seen = Counter({cell: number for cell, number in cells.items() if cell[1] is not None})
        interval = if_low = if_high = self._bound(self._counts(seen), methods.confidence)
        if seen != cells:
            if_low, if_high = self._extremes(cells, methods.confidence)
            interval = spanning(interval.estimate, if_low, if_high)
        observed, missing, excluded = (cases[name] for name in ("observed", "missing", "excluded"))
        return Measurement(interval, if_low, if_high, observed, missing, excluded, cells.total())

    def repeated(self, times: float, confidence: float) -> Interval:
        """The interval, had each observed case been seen that many times."""
        seen = Counter(cell for cell in self._sample.values() if cell[1] is not None)
        return self._bound(
            [Counts(*(times * n for n in c)) for c in self._counts(seen)], confidence
        )

    def _extremes(self, cells: _Cells, confidence: float) -> tuple[Interval, Interval]:
        """The intervals if every missing case were wrong, and if every one were right."""
        right: _Cells = Counter()
        for (truth, predicted), number in cells.items():
            right[truth, truth if predicted is None else predicted] += number
        worst, best = self._counts(cells), self._counts(right)
        if self.metric.kind != MetricKind.MACRO_F1:
            return self._bound(worst, confidence), self._bound(best, confidence)
        # A made-up label is one more class in the average, so each missing case may have been one.
        unknown = [Counts(0, 0, 0)] * sum(n for (_, said), n in cells.items() if said is None)
        if_low, if_high = (self._bound(each + unknown, confidence) for each in (worst, best))
        return if_low, if_high._replace(estimate=self._bound(best, confidence).estimate)

    def _counts(self, cells: _Cells) -> list[Counts]:
        """For each class that the metric averages. A missing case is wrong for every class."""
        hits, true, said, missing = (Counter[str]() for _ in range(4))
        for (truth, predicted), number in cells.items():
            true[truth] += number
            if predicted is None or predicted == NO_ANSWER:
                missing[truth] += number
            else:
                said[predicted] += number
                hits[truth] += number if predicted == truth else 0
        is_macro, absent = self.metric.kind == MetricKind.MACRO_F1, missing.total()
        return [
            Counts(hits[c], said[c] - hits[c] + absent - missing[c], true[c] - hits[c])
            for c in (sorted({*true, *said}) if is_macro else [self.metric.positive])
        ]

    def _bound(self, classes: list[Counts], confidence: float) -> Interval:
        if self.metric.kind == MetricKind.MACRO_F1:
            return classifiers.macro_f1_interval(classes, confidence)
        return _BINARY[self.metric.kind](classes[0], confidence)
