"""Group commits, and what all the lanes of one build must agree on."""

from collections import Counter
from collections.abc import Sequence

from oloproof.plan.plan import Plan
from oloproof.plan.targets import PlannedStep


class Commits:
    """Commits a build's results in groups, and watches its declared inputs for changes."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        steps = [step for plan in plans for step in plan.columns]
        self._logs = [*dict.fromkeys(step.logs for step in steps)]
        self._results = plans[0].evidence.results
        self.touched: list[str] = []  # Declared inputs that changed under the build.
        uses, replicates = Counter(step.identity for step in steps), plans[0].graph.replicates
        self.shared = {s.identity for s in steps if uses[s.identity] > 1 or _repeats(s, replicates)}
        """The identities under which two targets of this build can have one key."""

    def commit(self) -> None:
        """Write the buffered results.

        A result that may rest on a changed input is kept for its run, and never reused.
        """
        self.touched = self.touched or [
            name
            for logs in self._logs
            for name in logs.declared.touched()
            if name not in logs.rewritten
        ]
        if self.touched:
            self._results.distrust_uncommitted()
        self._results.commit()


def _repeats(step: PlannedStep, replicates: int) -> bool:
    """Whether its key fails to tell one row from another."""
    reads = step.spec.reads
    return "id" not in reads or (replicates > 1 and "replicate" not in reads)
