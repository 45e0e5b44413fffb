"""The guard against a judge that agrees with people on most rows, yet passes bad answers.

Agreement alone does not protect a gate: where 92% of answers are good, a judge that always says
pass agrees 92% of the time. So a rule's limit is tightened by the judge's measured error rates.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from oloproof.core.labels import Labels
from oloproof.core.metrics import MetricKind
from oloproof.core.rules import Policy, Rule, State
from oloproof.core.runs import Run
from oloproof.policy.measurement import Measurement
from oloproof.policy.rules import find
from oloproof.policy.validation import Checked, validate


class Confusion(NamedTuple):
    """A judge's verdicts beside people's. A positive is a pass by the judge."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int

    @classmethod
    def of(cls, labelled: Iterable[Checked]) -> "Confusion":
        """Count labelled rows. A row on which people differ counts against the judge."""
        rows = Counter((each.row.judge, each.agrees) for each in labelled)
        return cls(rows[True, True], rows[False, False], rows[True, False], rows[False, True])

    @classmethod
    def of_pairs(cls, labelled: Iterable[Checked]) -> "Confusion":
        """Count the pairs in which people preferred one answer, as if each were two verdicts.

        The judge should prefer the better answer, and should not prefer the worse.
        """
        decisive = [each for each in labelled if any(each.people)]
        agreed = sum(each.agrees for each in decisive)
        opposed = sum(bool(each.row.judge) and not each.agrees for each in decisive)
        return cls(agreed, len(decisive) - agreed, opposed, len(decisive) - opposed)

    @property
    def people_passed(self) -> int:
        return self.true_positives + self.false_negatives

    @property
    def people_failed(self) -> int:
        return self.false_positives + self.true_negatives

    @property
    def true_positive_rate(self) -> float:
        return self.true_positives / self.people_passed if self.people_passed else 1

    @property
    def false_positive_rate(self) -> float:
        return self.false_positives / self.people_failed if self.people_failed else 0

    @property
    def separation(self) -> float:
        """The share of a real change in the pass rate that shows in the judge's pass rate."""
        return max(0, self.true_positive_rate - self.false_positive_rate) if any(self) else 0

    def judged_rate(self, true_rate: float) -> float:
        """The pass rate that the judge would report if people's were `true_rate`."""
        return true_rate * self.true_positive_rate + (1 - true_rate) * self.false_positive_rate


def validated_judges(run: Run, policy: Policy, labels: Labels) -> dict[str, Confusion]:
    """By criterion, the counts of each judge with verdicts that this policy takes as validated."""
    if not policy.require_validated_evaluators:
        return {}
    level, bar = policy.confidence_level, policy.minimum_evaluator_agreement
    found = {}
    for metric in run.metrics:
        if metric.model_judged and metric.kind != MetricKind.MEAN:
            validation = validate(labels, run.subject(metric.name), 0, level, bar)
            count = Confusion.of if metric.kind == MetricKind.RATE else Confusion.of_pairs
            if validation.validated:
                found[metric.name] = count(validation.labelled)
    return found


def guarding_judge(run: Run, name: str, judges: dict[str, Confusion]) -> Confusion | None:
    """Of the judges that a metric rests on, the one that tells good from bad least well."""
    metric = run.metric(name)
    names = () if metric.kind == MetricKind.MEAN else (name, *metric.needs)
    resting = [judges[each] for each in names if each in judges]
    return min(resting, key=lambda judge: judge.separation, default=None)


def tightened(rule: Rule, judge: Confusion) -> Rule:
    """The rule with its limits on the judge's scale. No limit is ever loosened."""
    if rule.kind.is_observed:
        return rule
    return rule._replace(
        min=None if rule.min is None else max(rule.min, judge.judged_rate(rule.min)),
        max=None if rule.max is None else min(rule.max, judge.judged_rate(rule.max)),
        margin=rule.margin * judge.separation,
    )


def clears_guard(rule: Rule, measurement: Measurement, judge: Confusion) -> bool:
    """Whether a rule that passes still does once the judge's errors are allowed for."""
    return judge.separation > 0 and find(tightened(rule, judge), measurement)[0] == State.PASS
