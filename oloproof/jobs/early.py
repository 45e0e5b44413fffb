"""`run --stop-early`: asks, while a build runs, whether the rest could still change its gate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from oloproof.core.labels import Labels
from oloproof.core.records import Case, Chunk, Payload
from oloproof.core.rules import Policy, Rule, State
from oloproof.core.runs import Run
from oloproof.errors import Exit, UsageError
from oloproof.jobs.assessing import ruling_on
from oloproof.jobs.changes import incomparable
from oloproof.jobs.loading import Loaded
from oloproof.jobs.measuring import query_of
from oloproof.jobs.project import Project
from oloproof.labels.file import read_labels
from oloproof.policy.decision import Ruling, methods_of
from oloproof.policy.forecast import rank_of
from oloproof.policy.losses import with_losses
from oloproof.policy.measurement import Measurement
from oloproof.policy.metrics import count_cases
from oloproof.policy.pairing import pair
from oloproof.store.evidence import Evidence

MOST_ANSWERS = 200_000


class _InProgress:
    """The evidence, with the chunks of the runs that are being built."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._chunks: dict[str, Chunk] = {}
        self.block = cache(evidence.block)

    def holding(self, run: Run, chunks: list[Chunk]) -> Run:
        named = {f"{run.id}/{number}": chunk for number, chunk in enumerate(chunks)}
        self._chunks |= named
        return replace(run, chunks=tuple(named))

    def chunk(self, digest: str) -> Chunk:
        if digest not in self._chunks:
            self._chunks[digest] = self._evidence.chunk(digest)
        return self._chunks[digest]

    def payload(self, result_id: int) -> Payload:
        return self._evidence.payload(result_id)


class GateWatch:
    """Decides the rules on a build that is in progress."""

    def __init__(
        self, project: Project, loaded: Loaded, compares: bool, stored: Run | None
    ) -> None:
        """`stored` is the baseline, if it `compares` with one that is not being built."""
        if not loaded.policies:
            raise UsageError(
                "--stop-early stops when the gate is settled, so it needs a release.yaml."
            )
        if loaded.dataset.cases * loaded.suite.replicates > MOST_ANSWERS:
            raise UsageError(
                f"--stop-early takes at most {MOST_ANSWERS:,} cases, counting replicates. "
                "Run without it, or on a sample of the dataset."
            )
        self._evidence = project.evidence
        self._rules = [
            (p, r) for p in loaded.policies for r in p.rules if compares or not r.kind.compares
        ]
        self._stored = stored
        self._labels: Labels = read_labels(project.root)
        self._records = _InProgress(project.evidence)

    def rank(self, run: Run, case: Case) -> str:
        return rank_of(run, case)

    def is_settled(self, lanes: Sequence[tuple[Run, list[Chunk]]]) -> bool:
        """Whether every rule is decided, or one has failed and so blocks whatever the rest do."""
        runs = [replace(self._records.holding(*lane), stopped_early=True) for lane in lanes]
        rulings = [*self._rulings([*runs, self._stored] if self._stored else runs)]
        decided = [r for r in rulings if r.statistical_state != State.INSUFFICIENT_EVIDENCE]
        return len(decided) == len(self._rules) or any(r.exit_code == Exit.FAIL for r in rulings)

    def _rulings(self, runs: list[Run]) -> Iterator[Ruling]:
        refused = incomparable(self._evidence, *runs) if runs[1:] else {}
        for policy, rule in self._rules:
            if not rule.kind.compares or (runs[1:] and rule.metric not in refused):
                own = runs if rule.kind.compares else runs[:1]
                found = self._measured(own, policy, rule)
                yield ruling_on(rule, policy, found, own, self._records, self._labels)

    def _measured(self, runs: list[Run], policy: Policy, rule: Rule) -> Measurement:
        query, methods = query_of(rule), methods_of(policy)
        if not rule.kind.compares:
            return count_cases(runs[0], self._records, [query])[0][query].measure(methods)
        paired = pair(
            runs[0], runs[1], self._records, [query], methods, [rule] if rule.kind.counts else []
        )
        return with_losses(paired.differences[query].measurement, paired.losses.get(rule.id))
