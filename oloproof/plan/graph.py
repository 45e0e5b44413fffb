"""The plan as an explicit graph: dataset → case → judge → metric → rule → gate."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from oloproof.core.rules import Rule
from oloproof.core.runs import SYSTEM
from oloproof.plan.causes import Causes, summarise
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey, wanted_targets
from oloproof.plan.targets import Target, target_name


class Freshness(StrEnum):
    FRESH = "fresh"
    STALE = "stale"
    WAITING = "waiting"  # Stale only if its case gives a new answer.


class Node(NamedTuple):
    name: str
    state: Freshness
    needs: tuple[str, ...] = ()
    cause: str = ""
    key: str | None = None
    stands_for: int = 1
    target: Target | None = None

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]


def graph(
    plan: Plan, survey: Survey, causes: Causes, rules: Sequence[Rule], grouped: bool
) -> Iterator[Node]:
    """Each node comes after all that it needs. If `grouped`, one node stands for many alike."""
    yield Node("dataset", Freshness.FRESH, stands_for=plan.dataset.cases)
    members: dict[str, list[str]] = {step: [] for step in plan.steps}
    for step, node in _groups(plan, survey) if grouped else _targets(plan, causes):
        members[step].append(node.name)
        yield node
    states = {}
    for metric in plan.suite.metrics:
        step = metric.name if metric.name in plan.steps else SYSTEM
        if members[step] or plan.selection.whole:
            states[metric.name] = Freshness.STALE if survey.at_most(step) else Freshness.FRESH
            yield Node(f"metric:{metric.name}", states[metric.name], tuple(members[step]))
    rules = [rule for rule in rules if rule.metric in states]
    for rule in rules:
        yield Node(f"rule:{rule.id}", states[rule.metric], (f"metric:{rule.metric}",))
    if rules:
        state = Freshness.FRESH if survey.idle else Freshness.STALE
        yield Node("gate", state, tuple(f"rule:{rule.id}" for rule in rules))


def variant_nodes(surveys: Mapping[str, Survey]) -> Iterator[Node]:
    """Each stands for all of one variant's targets."""
    for name, survey in surveys.items():
        state = Freshness.FRESH if survey.idle else Freshness.STALE
        causes = summarise([cause.text for cause, _ in survey.causes.most_common()])
        yield Node(f"variant:{name}", state, ("dataset",), causes)
    if surveys:
        state = Freshness.FRESH if all(s.idle for s in surveys.values()) else Freshness.STALE
        yield Node("experiment", state, tuple(f"variant:{name}" for name in surveys))


def _targets(plan: Plan, causes: Causes) -> Iterator[tuple[str, Node]]:
    for block in plan.blocks:
        targets = list(wanted_targets(plan.expand(block)))
        reasons = iter(causes.of([target for target in targets if target.result is None]))
        case = ""
        for target in targets:
            step, name, origin = target.step.name, target.name, target.origin
            needs, case = ("dataset", name) if step == SYSTEM else (case, case)
            state, cause = Freshness.FRESH, ""
            if target.result is None:
                state, cause = Freshness.STALE if origin else Freshness.WAITING, next(reasons)
            yield (
                step,
                Node(name, state, (needs,), cause, origin.key if origin else None, 1, target),
            )


def _groups(plan: Plan, survey: Survey) -> Iterator[tuple[str, Node]]:
    for step in plan.steps:
        if total := survey.fresh[step] + survey.at_most(step):
            state = Freshness.WAITING if survey.waiting[step] else Freshness.FRESH
            counts = {"stale": survey.stale[step], "waiting": survey.waiting[step]}
            yield (
                step,
                Node(
                    target_name(step, "*"),
                    Freshness.STALE if survey.stale[step] else state,
                    ("dataset" if step == SYSTEM else "case:*",),
                    ", ".join(
                        f"{number:,} {name}"
                        for name, number in counts.items()
                        if 0 < number < total
                    ),
                    stands_for=total,
                ),
            )
