"""What differs between two stored runs, and which of their metrics that keeps from being paired."""

from oloproof.core.records import Read
from oloproof.core.runs import SYSTEM, MetricKind, Run
from oloproof.plan.causes import describe_change, differences, summarise
from oloproof.plan.snapshot import NOTES
from oloproof.store.evidence import Evidence


def system_changes(evidence: Evidence, candidate: Run, baseline: Run) -> list[str]:
    now, before = (evidence.identity(run.identities[SYSTEM]) for run in (candidate, baseline))
    changes = differences(now, before, {}) + _changed_reads(evidence, SYSTEM, candidate, baseline)
    return [*dict.fromkeys(changes)]


def incomparable(evidence: Evidence, candidate: Run, baseline: Run) -> dict[str, str]:
    """The candidate's pass/fail and scored metrics that cannot be paired, each with the reason."""
    earlier, refused = {metric.name: metric for metric in baseline.metrics}, {}
    for metric in candidate.metrics:
        if metric.kind == MetricKind.QUANTILE:
            continue
        if metric.name not in earlier:
            refused[metric.name] = "the baseline was not judged on it"
        elif earlier[metric.name].identity != metric.identity:
            refused[metric.name] = "its evaluator differs between the runs"
        elif candidate.user_manner != baseline.user_manner:
            refused[metric.name] = "its simulated user differs between the runs"
        elif changed := _changed_reads(evidence, metric.name, candidate, baseline):
            refused[metric.name] = f"its evaluator differs between the runs ({summarise(changed)})"
    return refused


def _changed_reads(evidence: Evidence, step: str, *runs: Run) -> list[str]:
    """A function's code is in its trace, not in its identity."""
    now, before = (
        {
            (read.kind, read.name): read.digest
            for trace, length in run.traces.get(step, {}).items()
            for read in evidence.trace(trace)[:length]
            if read.kind not in NOTES
        }
        for run in runs
    )
    return [
        describe_change(Read(*key, before[key]), digest)
        for key, digest in now.items()
        if before.get(key, digest) != digest
    ]
