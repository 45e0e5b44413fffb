"""Group commits, and what all the lanes of one build must agree on."""

from collections import Counter
from collections.abc import Sequence

from oloproof.plan.plan import Plan


class Commits:
    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans
        self._results = plans[0].evidence.results
        self.touched: list[str] = []  # Declared inputs that changed under the build.
        uses = Counter(step.identity for plan in plans for step in plan.steps.values())
        self.shared = {identity for identity, number in uses.items() if number > 1} | {
            step.identity
            for plan in plans
            for step, evaluator in zip(plan.judges, plan.suite.evaluators, strict=True)
            if plan.suite.replicates > 1 or "id" not in evaluator.reads
        }
        """The identities under which two targets of this build can have one key."""

    def commit(self) -> None:
        """A result that may rest on a changed input is kept for its run, and never reused."""
        self.touched = self.touched or [
            name
            for plan in self._plans
            for traces in plan.traces.values()
            for name in traces.declared.touched()
            if name not in traces.rewritten
        ]
        if self.touched:
            self._results.distrust_uncommitted()
        self._results.commit()
