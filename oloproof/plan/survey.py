"""What a build would do: how many targets are stale, and for which causes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from oloproof.core.runs import SYSTEM
from oloproof.plan.causes import WAITING, Causes
from oloproof.plan.plan import Plan
from oloproof.plan.targets import Row, Target
from oloproof.plan.traces import Reach, extend


class Cause(NamedTuple):
    step: str
    text: str


@dataclass
class Survey:
    """Counts of wanted targets, by step. Early cutoff may spare the `waiting` ones."""

    fresh: Counter[str] = field(default_factory=Counter)
    stale: Counter[str] = field(default_factory=Counter)
    waiting: Counter[str] = field(default_factory=Counter)
    causes: Counter[Cause] = field(default_factory=Counter)
    traces: dict[str, Reach] = field(default_factory=dict)  # Those of the fresh targets.

    def at_most(self, step: str) -> int:
        return self.stale[step] + self.waiting[step]

    @property
    def rows(self) -> int:
        return self.fresh[SYSTEM] + self.stale[SYSTEM]

    @property
    def idle(self) -> bool:
        return not self.stale


def survey(plan: Plan, causes: Causes) -> Survey:
    found = Survey(traces={step: {} for step in plan.steps})
    for manifest in plan.manifests.values():
        for step, spend in manifest.spend.items():
            found.fresh[step] += spend.targets
            for trace, length in manifest.traces[step].items():
                extend(found.traces[step], trace, length)
    for block in plan.unsettled:
        stale, rows = [], plan.expand(block)
        plan.keep(block, rows)
        for target in wanted_targets(rows):
            if target.result is None:
                stale.append(target)
                (found.stale if target.origin else found.waiting)[target.step.name] += 1
            else:
                found.fresh[target.step.name] += 1
                if target.result.prefix:
                    extend(found.traces[target.step.name], *target.result.prefix)
        texts = Counter(zip((t.step.name for t in stale), causes.of(stale), strict=True))
        found.causes.update({Cause(*cause): n for cause, n in texts.items() if cause[1] != WAITING})
    return found


def wanted_targets(rows: list[Row]) -> Iterator[Target]:
    for row in rows:
        if row.execution.wanted:
            yield row.execution
            yield from (target for target in row.judgments if target and target.wanted)
