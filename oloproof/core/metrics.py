"""What a run measures. Each metric comes from a criterion's verdicts, or from what calls used."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple


class MetricKind(StrEnum):
    """How a metric is worked out from its cases."""

    RATE = "rate"
    MEAN = "mean"
    QUANTILE = "quantile"
    TOTAL = "total"
    PASS_ALL = "pass_all"
    PASS_ANY = "pass_any"
    PRECISION = "precision"
    RECALL = "recall"
    F1 = "f1"
    MACRO_F1 = "macro_f1"
    PREFERENCE = "preference"


class Family(StrEnum):
    """The evaluators about which a report says more than their metric."""

    ASSERTIONS = "assertions"
    CLASSIFIER = "classifier"
    FAITHFULNESS = "faithfulness"
    PAIRWISE = "pairwise"
    RETRIEVAL = "retrieval"


class Metric(NamedTuple):
    """The definition of one metric.

    Runs store these as lists, so a new field goes last and has a default.
    """

    name: str
    kind: str = MetricKind.RATE
    low: float = 0
    high: float | None = 1
    identity: str = ""  # Two runs' metrics can be compared only where this agrees.
    model_judged: bool = False
    quantile: float | None = None
    source: str | None = None  # What it measures of the system's calls, if it has no criterion.
    lower_is_better: bool = False
    errors_fail: bool = False
    rubric: str = ""  # What a person who labels it is asked.
    tolerance: float = 0  # How far a person's score may be from the judge's, and agree.
    has_requirements: bool = False  # A case that fails one gets the worst value, with no call.
    needs: tuple[str, ...] = ()  # The criteria that its verdicts rest on, directly or not.
    family: str = ""
    of: str = ""  # For pass_all and pass_any, the criterion and the number of tries.
    k: int = 0
    truth: tuple[str, ...] = ()  # For a classifier, the path into `expected`.
    positive: str = ""  # For a classifier's precision, recall or F1, the class.

    @classmethod
    def from_json(cls, data: list[Any]) -> Metric:
        found = cls(*data)
        return found._replace(needs=tuple(found.needs), truth=tuple(found.truth))

    @property
    def criterion(self) -> str:
        """The evaluator whose verdicts it is counted from, unless it has a `source`."""
        return self.of or self.name

    @property
    def is_criterion(self) -> bool:
        """Whether an evaluator of its own name gives it."""
        return self.source is None and not self.of

    @property
    def is_average(self) -> bool:
        """Whether it is the plain average of one criterion's verdicts or scores."""
        return self.kind in (MetricKind.RATE, MetricKind.MEAN)

    @property
    def counts_classes(self) -> bool:
        """Whether it comes from a confusion matrix, so that no single case has a value for it."""
        kinds = (MetricKind.PRECISION, MetricKind.RECALL, MetricKind.F1, MetricKind.MACRO_F1)
        return self.kind in kinds

    @property
    def largest_change(self) -> float:
        """The most by which it can differ from a baseline's. A preference is that difference."""
        return 1 if self.kind == MetricKind.PREFERENCE else (self.high or 0) - self.low

    @property
    def has_paired_method(self) -> bool:
        """Whether its change from a baseline can be given an interval."""
        return self.source is None and self.kind not in (MetricKind.PRECISION, MetricKind.MACRO_F1)


TOTALS = {
    name: Metric(name, MetricKind.TOTAL, high=None, source=name)
    for name in ("cost_usd", "input_tokens", "output_tokens")
}
"""The metrics that every suite has for `max_increase`."""
