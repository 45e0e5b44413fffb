"""What a build would do: how many targets are stale, and for which causes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from oloproof.config.dataset.blocks import Block
from oloproof.graph.steps import Scope
from oloproof.plan.causes import NEW, WAITING, Causes
from oloproof.plan.plan import Plan
from oloproof.plan.read_logs import ReadLogLengths, extend
from oloproof.plan.targets import Row, Target


class Cause(NamedTuple):
    """One reason for which a step has stale targets."""

    step: str
    text: str


@dataclass
class Survey:
    """Counts of wanted targets, by step. Early cutoff may spare the `waiting` ones."""

    rows: int = 0
    fresh: Counter[str] = field(default_factory=Counter)
    stale: Counter[str] = field(default_factory=Counter)
    waiting: Counter[str] = field(default_factory=Counter)
    causes: Counter[Cause] = field(default_factory=Counter)
    traces: dict[str, ReadLogLengths] = field(default_factory=dict)  # Those of the fresh targets.
    due: dict[str, str] = field(default_factory=dict)  # The prepare steps that must run, and why.

    def at_most(self, step: str) -> int:
        return self.stale[step] + self.waiting[step]

    @property
    def idle(self) -> bool:
        return not (self.stale or self.due)


def survey(plan: Plan, causes: Causes) -> Survey:
    found = Survey(traces={step: {} for step in plan.every_step})
    for block in plan.blocks:
        if manifest := plan.manifests.get(block.digest):
            found.rows += block.cases * plan.graph.replicates
            for step, spend in manifest.spend.items():
                found.fresh[step] += spend.targets
                for trace, length in manifest.traces[step].items():
                    extend(found.traces[step], trace, length)
        elif plan.is_first_build:
            _count_as_new(found, plan, block)
        else:
            plan.keep(block, rows := plan.expand(block))
            _count(found, rows, causes)
    for name, target in plan.preparation.targets.items():
        if target.result is not None and target.result.prefix is not None:
            extend(found.traces[name], *target.result.prefix)
    found.due = due_steps(plan, found, plan, causes)
    return found


def due_steps(plan: Plan, found: Survey, owner: Plan, causes: Causes) -> dict[str, str]:
    """The `owner`'s prepare steps that must run for this plan's stale targets, and why.

    A step runs only if it is named or needed, and its outputs do not match its identity.
    """
    graph, preparation = owner.graph, owner.preparation
    steps = [s.spec for s in plan.columns if found.at_most(s.name)]
    wanted = [step.name for step in steps if plan.owner_of(step) is owner]
    if owner is plan:
        wanted += [s.name for s in graph.of_scope(Scope.SUITE) if plan.selection.asks_for(s)]
    # Steps that need an answer need what that needs only while the answer is stale.
    direct = [n.step for name in wanted for n in graph.by_name[name].needs]
    needed = graph.with_needs(name for name in (*wanted, *direct) if name in preparation.targets)
    due: dict[str, str] = {}
    for name, target in preparation.targets.items():
        if name in needed:
            cause = causes.of([target])[0] if target.result is None else preparation.why_due(target)
            due |= {name: cause} if cause else {}
    return due


def wanted_targets(rows: list[Row]) -> Iterator[Target]:
    return (target for row in rows for target in row if target and target.wanted)


def is_wanted(row: Row) -> bool:
    for target in row:  # noqa: SIM110 (This runs for every case, and `any` is slower.)
        if target and target.wanted:
            return True
    return False


def _count_as_new(found: Survey, plan: Plan, block: Block) -> None:
    """Count a block's targets without making them, which spares a large first build's memory."""
    cases, replicates = plan.evidence.block(block.digest), plan.graph.replicates
    found.rows += len(cases) * replicates
    for step in (step for step in plan.columns if not step.needs_baseline):
        if not (number := sum(map(step.action.covers, cases)) * replicates):
            continue
        if step.needs:
            found.waiting[step.name] += number
        else:
            found.stale[step.name] += number
            found.causes[Cause(step.name, NEW)] += number


def _count(found: Survey, rows: list[Row], causes: Causes) -> None:
    stale = []
    found.rows += sum(map(is_wanted, rows))
    for target in wanted_targets(rows):
        if target.result is None and target.implied is None:
            stale.append(target)
            (found.stale if target.key else found.waiting)[target.step.name] += 1
        else:
            found.fresh[target.step.name] += 1
            if target.result is not None and target.result.prefix:
                extend(found.traces[target.step.name], *target.result.prefix)
    texts = Counter(zip((target.step.name for target in stale), causes.of(stale), strict=True))
    found.causes.update({Cause(*cause): n for cause, n in texts.items() if cause[1] != WAITING})
