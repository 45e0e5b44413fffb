"""Compares a predicted label with the true one. The metric then counts a confusion matrix."""

from typing import Any

from oloproof.config.document import Section
from oloproof.config.settings import ClassifierSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.classes import PREDICTED, class_of, label_of, true_label
from oloproof.core.metrics import Family, Metric, MetricKind
from oloproof.core.records import Case, Outcome
from oloproof.core.values import brief, kind_of
from oloproof.evaluators.base import FieldCheck, Unjudgeable
from oloproof.graph.actions import Answer

KINDS = {
    "predictive_correct": MetricKind.RATE,
    "predictive_f1": MetricKind.F1,
    "predictive_macro_f1": MetricKind.MACRO_F1,
    "predictive_precision": MetricKind.PRECISION,
    "predictive_recall": MetricKind.RECALL,
}
_BINARY = (MetricKind.F1, MetricKind.PRECISION, MetricKind.RECALL)
_LONGEST_LABEL = 200


class Classifier(FieldCheck):
    """The evaluators of predicted labels.

    For a binary metric, a case passes if it is on the right side of the positive class.
    """

    options = typed(ClassifierSettings)

    family = Family.CLASSIFIER
    may_hang = False

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._kind, self._positive = KINDS[self.options.type], ""
        if self._kind in _BINARY:
            self._positive = class_of(label_of(self.options.positive) or "")

    def refined(self, metric: Metric) -> Metric:
        return metric._replace(kind=self._kind, truth=self._expected_field, positive=self._positive)

    def applies(self, case: Case) -> bool:
        """A label that is a list or an object is a mistake, and must not drop out unseen."""
        if true_label(case, self._expected_field) is not None:
            return True
        return isinstance(case.expected, list) or isinstance(self.expected(case), list | dict)

    def check(self, answer: Answer) -> Outcome:
        said = self._prediction(answer)
        truth, predicted = true_label(answer.case, self._expected_field), label_of(said)
        if truth is None:
            raise Unjudgeable("the expected label is a list or an object", "Give each case one.")
        if predicted is None:
            raise Unjudgeable(f"{self.subject} is {kind_of(said)}, not a label", "Check `field`.")
        classes = class_of(truth), class_of(predicted)
        is_right = classes[0] == classes[1]
        note = "" if is_right else f"predicted {brief(predicted)}, expected {brief(truth)}"
        if self._positive:
            is_right = (classes[0] == self._positive) == (classes[1] == self._positive)
        kept = predicted if classes[0] == classes[1] else predicted[:_LONGEST_LABEL] or '""'
        return Outcome(is_right, note=note, artifacts={PREDICTED: kept})

    def _prediction(self, answer: Answer) -> Any:
        """An output that is a bare label needs no `field`. A null is no label."""
        output = answer.output
        is_bare = "field" not in self.section and not isinstance(output, list | dict)
        if (said := output if is_bare else self.actual(answer)) is None:
            raise Unjudgeable("the system predicted null", "Have it return a label for every case.")
        return said
