"""Whether people's labels show that a judge, or a simulated user, may be trusted."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from oloproof.core.labels import REALISTIC, Drawn, Labels
from oloproof.core.rules import Policy, Rule
from oloproof.core.runs import Run
from oloproof.stats.interval import Interval
from oloproof.stats.rates import rate_interval


class Thresholds(NamedTuple):
    """A policy's requirements for validating a model."""

    confidence_level: float
    minimum_evaluator_agreement: float
    minimum_simulated_user_realism: float

    @classmethod
    def of(cls, policy: Policy) -> "Thresholds":
        return cls(*(getattr(policy, name) for name in cls._fields))


class Checked(NamedTuple):
    """One drawn row, with people's verdicts and whether the model agrees."""

    row: Drawn
    people: tuple[bool | float, ...]  # Empty while it is blank.
    agrees: bool


class Validation(NamedTuple):
    """How well a judge or a simulated user did on people's labels."""

    rows: list[Checked]
    draws: int
    confidence: float  # Raised with each draw, or labelling until it passed would be a way to pass.
    interval: Interval
    bar: float

    @property
    def validated(self) -> bool:
        return bool(self.rows) and (self.interval.lower or 0) >= self.bar

    @property
    def agreeing(self) -> int:
        return sum(row.agrees for row in self.rows)

    @property
    def labelled(self) -> list[Checked]:
        return [row for row in self.rows if row.people]


class Standing(NamedTuple):
    """One of today's evaluators, or the simulated user."""

    criterion: str
    type: str
    needed: bool
    subject: str
    tolerance: float
    validation: Validation


def validate(
    labels: Labels, subject: str, tolerance: float, confidence: float, bar: float
) -> Validation:
    """Work out the agreement with people.

    Once a draw has any label, its blank rows count against: they may be the hard ones.
    """
    draws = labels.draws_of(subject)
    begun_ids = {label.draw for label in labels.labels}
    begun = [draw for draw in draws if draw.id in begun_ids]
    distinct = {row.content: row for draw in reversed(begun) for row in draw.rows}
    rows = check(distinct.values(), labels.verdicts(draws), tolerance)
    number = draws.index(begun[-1]) + 1 if begun else 0
    confidence = 1 - (1 - confidence) / 2 ** max(0, number - 1)
    interval = rate_interval(sum(row.agrees for row in rows), len(rows), 0, confidence)
    return Validation(rows, number, confidence, interval, bar)


def check(
    rows: Iterable[Drawn], verdicts: Mapping[str, Mapping[str, bool | float]], tolerance: float
) -> list[Checked]:
    """A row agrees when every person who labelled it does. With no judge, they must say yes."""
    checked = []
    for row in rows:
        people = tuple(verdicts.get(row.content, {}).values())
        wanted = True if row.judge is None else row.judge
        agrees = bool(people) and all(
            abs(verdict - wanted) <= tolerance + 1e-9 for verdict in people
        )
        checked.append(Checked(row, people, agrees))
    return checked


def unvalidated(run: Run, labels: Labels, thresholds: Thresholds) -> list[str]:
    """The criteria that people would have to label: its judges', then its simulated user's."""
    level, agreement, realism = thresholds
    subjects = {
        metric.name: (run.subject(metric.name), metric.tolerance, level, agreement)
        for metric in run.metrics
        if metric.model_judged
    }
    if run.user:
        subjects[REALISTIC] = (run.user, 0, level, realism)
    return [name for name, subject in subjects.items() if not validate(labels, *subject).validated]


def unvalidated_reasons(run: Run, rule: Rule, policy: Policy, labels: Labels) -> list[str]:
    """The reasons for which a rule is held. A corrected rule needs no validation of its judge."""
    doubted = unvalidated(run, labels, Thresholds.of(policy))
    needs = (name for each in run.metrics if each.name == rule.metric for name in each.needs)
    own = [] if rule.corrected else [rule.metric]
    reasons = dict.fromkeys([*own, *needs], "evaluator_not_validated")
    reasons[REALISTIC] = "simulated_user_not_validated"
    return [*dict.fromkeys(reason for name, reason in reasons.items() if name in doubted)]
