"""Case and judge targets. They exist only while their block is being looked at."""

from dataclasses import dataclass
from typing import NamedTuple

from oloproof.core.records import Case, Result
from oloproof.core.runs import SYSTEM
from oloproof.plan.keys import Step
from oloproof.store.results import Origin


@dataclass(slots=True)
class Target:
    step: Step
    case: Case
    replicate: int
    wanted: bool
    forced: bool
    origin: Origin | None = None  # A judge has no key until its case has an answer.
    result: Result | None = None
    built: bool = False  # By this build, rather than found.
    replaces: tuple[int, ...] = ()  # The fresh results that it is being built in place of.

    @property
    def name(self) -> str:
        name = target_name(self.step.name, self.case.id)
        return name if self.replicate == 1 else f"{name}#{self.replicate}"


class Row(NamedTuple):
    """One replicate of one case. A judgment is None where its evaluator excludes the case."""

    execution: Target
    judgments: list[Target | None]


def target_name(step: str, case_id: str) -> str:
    return f"case:{case_id}" if step == SYSTEM else f"judge:{step}/{case_id}"
