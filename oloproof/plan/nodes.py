"""The graph that a plan runs, as nodes to draw, from the dataset through to the gate."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from oloproof.core.rules import Rule
from oloproof.graph.steps import Use
from oloproof.plan.causes import Causes, summarise
from oloproof.plan.plan import Plan
from oloproof.plan.survey import Survey, wanted_targets
from oloproof.plan.targets import PlannedStep, Row, Target


class Freshness(StrEnum):
    """Whether a node is fresh, stale or waiting."""

    FRESH = "fresh"
    STALE = "stale"
    WAITING = "waiting"  # Stale only if what it needs gives a new result.


class Node(NamedTuple):
    """One target, or a group of them, as `explain` shows it."""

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
    """The nodes of a plan.

    Each node comes after all that it needs. If `grouped`, one node stands for many alike.
    """
    yield Node("dataset", Freshness.FRESH, stands_for=plan.dataset.cases)
    yield from _prepare_nodes(plan, survey, causes)
    members: dict[str, list[str]] = {step: [] for step in plan.steps}
    for step, node in _groups(plan, survey) if grouped else _targets(plan, survey, causes):
        members[step].append(node.name)
        yield node
    states = {}
    for metric, step in plan.graph.metrics.items():
        if members[step] or plan.selection.whole:
            states[metric] = Freshness.STALE if survey.at_most(step) else Freshness.FRESH
            yield Node(f"metric:{metric}", states[metric], tuple(members[step]))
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


def _prepare_nodes(plan: Plan, survey: Survey, causes: Causes) -> Iterator[Node]:
    for name, target in plan.preparation.targets.items():
        cause = survey.due.get(name) or ("" if target.result else causes.of([target])[0])
        state = Freshness.STALE if cause else Freshness.FRESH
        needs = _prepare_needs(plan, survey, target.step)
        yield Node(target.name, state, needs, cause, _key(target), 1, target)


def _prepare_needs(plan: Plan, survey: Survey, step: PlannedStep) -> tuple[str, ...]:
    """The prepare steps in its key, and those whose outputs its read logs show it to use."""
    reads = step.logs.reads(survey.traces[step.name], assumed=True)
    used = {read.name for read in reads if read.kind == "prepared"}
    once = plan.preparation.targets
    needed = [(once[need.step].name, need.use) for need in step.spec.needs if need.step in once]
    return tuple(name for name, use in needed if use is Use.IDENTITY or name in used)


def _first_needs(plan: Plan, survey: Survey) -> dict[str, tuple[str, ...]]:
    """By step, what its targets need from outside their own rows."""
    return {
        step.name: (*(() if step.needs else ("dataset",)), *_prepare_needs(plan, survey, step))
        for step in plan.columns
    }


def _targets(plan: Plan, survey: Survey, causes: Causes) -> Iterator[tuple[str, Node]]:
    outside = _first_needs(plan, survey)
    order = [plan.steps[step.name].column for level in plan.graph.levels for step in level]
    for block in plan.blocks:
        rows = plan.expand(block)
        stale = [t for t in wanted_targets(rows) if t.result is None and t.implied is None]
        reasons = dict(zip(stale, causes.of(stale), strict=True))
        for row in rows:
            for target in wanted_targets([[row[column] for column in order]]):
                state = Freshness.FRESH
                if target in reasons:
                    state = Freshness.STALE if target.key else Freshness.WAITING
                needs = (*_row_needs(target, row), *outside[target.step.name])
                cause = reasons.get(target, "")
                yield (
                    target.step.name,
                    Node(target.name, state, needs, cause, _key(target), 1, target),
                )


def _row_needs(target: Target, row: Row) -> Iterable[str]:
    return dict.fromkeys(needed.name for column, _ in target.step.needs if (needed := row[column]))


def _key(target: Target) -> str | None:
    return target.key.key if target.key and not target.step.is_pending else None


def _groups(plan: Plan, survey: Survey) -> Iterator[tuple[str, Node]]:
    outside, names = _first_needs(plan, survey), dict[str, str]()
    for step in (step for level in plan.graph.levels for step in level):
        counts = {"stale": survey.stale[step.name], "waiting": survey.waiting[step.name]}
        if not (total := survey.fresh[step.name] + sum(counts.values())):
            continue
        state = next((Freshness(name) for name, n in counts.items() if n), Freshness.FRESH)
        cause = ", ".join(f"{n:,} {name}" for name, n in counts.items() if 0 < n < total)
        inside = dict.fromkeys(names[need.step] for need in step.needs if need.step in names)
        names[step.name] = f"{step.target}*"
        needs = (*inside, *outside[step.name])
        yield step.name, Node(names[step.name], state, needs, cause, stands_for=total)
