"""Counts a classifier's predictions, for its precision, recall, F1 or macro-F1."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from oloproof.core.classes import PREDICTED, class_of, true_label
from oloproof.core.metrics import Metric, MetricKind
from oloproof.core.records import Case, Cell, Status
from oloproof.policy.measurement import Measurement, spanning
from oloproof.policy.observations import Observation, Records
from oloproof.policy.units import Grouping
from oloproof.stats import classifiers
from oloproof.stats.classifiers import Shares, Units
from oloproof.stats.interval import Interval
from oloproof.stats.methods import Methods

NO_ANSWER = "(no answer)"
"""The prediction of a case that failed without one, as under `on_execution_error: fail`."""

_BINARY = {
    MetricKind.PRECISION.value: classifiers.precision_interval,
    MetricKind.RECALL.value: classifiers.recall_interval,
    MetricKind.F1.value: classifiers.f1_interval,
}

_Member = tuple[str, tuple[str | None, ...]]
"""A case's true class, and the class that each replicate predicted. None is missing."""

_Sample = Counter[tuple[_Member, ...]]
"""How many independent units had each list of cases."""


def predicted_label(cell: Cell, records: Records) -> str | None:
    """The label that the system predicted, or None if the case is missing."""
    if cell.value is None:
        return None
    facts = records.payload(cell.result).artifacts if cell.result else None
    return str(facts[PREDICTED]) if facts else NO_ANSWER


def predictions(found: Observation, metric: Metric, records: Records) -> list[str | None] | None:
    """What `ClassTally.add` takes."""
    cells = found.judgments(metric.name)
    if cells[0].status == Status.NOT_APPLICABLE:
        return None
    return [predicted_label(cell, records) for cell in cells]


class ClassTally:
    """Counts the predictions for one classifier metric.

    As for any metric, a case's replicates weigh 1 together, and so do a group's cases.
    """

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self._units = Grouping[_Member]()
        self._cases: Counter[str] = Counter()

    def add(self, case: Case, labels: Sequence[str | None] | None, times: int = 1) -> None:
        """`labels` is None if the case is excluded."""
        if labels is None:
            self._cases["excluded"] += times
            return
        self._cases["missing" if None in labels else "observed"] += times
        truth = class_of(true_label(case, self.metric.truth) or "")
        self._units.add(case, (truth, tuple(each and class_of(each) for each in labels)), times)

    def measure(self, methods: Methods) -> Measurement:
        sample, confidence = self._units.counts(), methods.confidence
        interval = if_low = if_high = self.repeated(1, confidence)
        if self._cases["missing"]:
            if_low, if_high = self._extremes(sample, confidence)
            interval = spanning(interval.estimate, if_low, if_high)
        observed, missing, excluded = (self._cases[n] for n in ("observed", "missing", "excluded"))
        return Measurement(interval, if_low, if_high, observed, missing, excluded, sample.total())

    def repeated(self, times: float, confidence: float) -> Interval:
        """The interval of what was observed, had each unit been seen that many times."""
        seen = _changed(self._units.counts(), lambda _, said: [s for s in said if s is not None])
        classes = [{s: n * times for s, n in units.items()} for units in self._classes(seen)]
        return self._bound(classes, confidence)

    def _extremes(self, sample: _Sample, confidence: float) -> tuple[Interval, Interval]:
        """The intervals if every missing prediction were wrong, and if every one were right."""
        right = _changed(sample, lambda truth, said: [truth if s is None else s for s in said])
        worst, best = self._classes(sample), self._classes(right)
        if self.metric.kind != MetricKind.MACRO_F1:
            return self._bound(worst, confidence), self._bound(best, confidence)
        # A made-up label is one more class in the average, so each missing one may have been one.
        absent = sum(n * said.count(None) for unit, n in sample.items() for _, said in unit)
        unknown: list[Units] = [{}] * absent
        if_low, if_high = (self._bound(each + unknown, confidence) for each in (worst, best))
        return if_low, if_high._replace(estimate=self._bound(best, confidence).estimate)

    def _classes(self, sample: _Sample) -> list[Units]:
        """For each class that the metric averages. With no prediction, a case is wrong for all."""
        concerned: dict[str, list[tuple[_Member, ...]]] = defaultdict(list)
        unanswered = []
        for unit in sample:
            named = {name for truth, said in unit for name in (truth, *said)}
            for name in named - {None, NO_ANSWER}:
                concerned[str(name)].append(unit)
            if named & {None, NO_ANSWER}:
                unanswered.append(unit)
        is_macro = self.metric.kind == MetricKind.MACRO_F1
        classes: list[Units] = []
        for name in sorted(concerned) if is_macro else [self.metric.positive]:
            units: Counter[Shares] = Counter()
            for unit in {*concerned[name], *unanswered}:
                units[_shares(unit, name)] += sample[unit]
            classes.append(units)
        return classes

    def _bound(self, classes: Sequence[Units], confidence: float) -> Interval:
        if self.metric.kind == MetricKind.MACRO_F1:
            return classifiers.macro_f1_interval(classes, confidence)
        return _BINARY[self.metric.kind](classes[0], confidence)


def _shares(unit: tuple[_Member, ...], name: str) -> Shares:
    def of_case(truth: str, said: tuple[str | None, ...]) -> Shares:
        picks = (truth != name if each in (None, NO_ANSWER) else each == name for each in said)
        return Shares.average([Shares.of(truth == name, is_picked) for is_picked in picks])

    return Shares.average([of_case(*member) for member in unit])


def _changed(
    sample: _Sample, change: Callable[[str, tuple[str | None, ...]], Sequence[str | None]]
) -> _Sample:
    """The sample with each case's predictions changed. A case that is left with none is dropped."""
    changed: _Sample = Counter()
    for unit, number in sample.items():
        members = ((truth, tuple(change(truth, said))) for truth, said in unit)
        if kept := tuple(member for member in members if member[1]):
            changed[kept] += number
    return changed
