"""What differs between two stored runs, and which of their metrics that keeps from being paired."""

from collections.abc import Sequence

from oloproof.core.file_state import ABSENT
from oloproof.core.metrics import TOTALS, MetricKind
from oloproof.core.records import Read
from oloproof.core.runs import Run
from oloproof.plan.assumptions import GUESSED, LISTINGS
from oloproof.plan.causes import describe_change, differences, summarise
from oloproof.plan.declared import FILE
from oloproof.plan.snapshot import NOTES, OF_A_CRASH, PATHS
from oloproof.store.evidence import Evidence

NOT_JUDGED_IN_PAIRS = "its judge has not compared these two runs' answers"


def system_changes(evidence: Evidence, candidate: Run, baseline: Run) -> list[str]:
    changes = []
    for step in (step for step in candidate.tested if step in baseline.identities):
        digests = [run.identities[step] for run in (candidate, baseline)]
        # `clean` drops the identity of a run that stored no result.
        if set(digests) <= set(evidence.existing("identities", digests)):
            now, before = map(evidence.identity, digests)
            changes += differences(now, before, {})
        changes += _changed_reads(evidence, step, candidate, baseline)
    return [*dict.fromkeys(changes)]


def what_was_new(evidence: Evidence, runs: Sequence[Run]) -> dict[str, str]:
    """By id, how each run differs from the last of the same suite. `runs` has the newest first."""
    last: dict[tuple[str | None, ...], Run] = {}
    found = {}
    for run in reversed([run for run in runs if not run.baseline_ref]):
        if before := last.get(suite := (run.config, run.variant, run.dataset)):
            changes = system_changes(evidence, run, before)
            if run.blocks != before.blocks:
                changes.append("the cases changed")
            if _judged_otherwise(evidence, run, before):
                changes.append("the evaluators changed")
            found[run.id] = summarise(changes)
        last[suite] = run
    return found


def incomparable(evidence: Evidence, candidate: Run, baseline: Run) -> dict[str, str]:
    """The candidate's metrics that cannot be compared, each with the reason."""
    earlier, refused = {metric.name: metric for metric in baseline.metrics}, {}
    for metric in candidate.metrics:
        if not metric.has_paired_method:
            continue
        if metric.kind == MetricKind.PREFERENCE:
            if candidate.baseline != baseline.id:
                refused[metric.name] = NOT_JUDGED_IN_PAIRS
        elif metric.name not in earlier:
            refused[metric.name] = "the baseline was not judged on it"
        elif (earlier[metric.name].identity, baseline.identities.get(metric.criterion)) != (
            metric.identity,
            candidate.identities[metric.criterion],
        ):
            refused[metric.name] = "its evaluator differs between the runs"
        elif candidate.simulator_digest != baseline.simulator_digest:
            refused[metric.name] = "its simulated user differs between the runs"
        elif changed := [
            change
            for step in (metric.criterion, *candidate.parts_of(metric.criterion))
            for change in _changed_step(evidence, step, candidate, baseline)
        ]:
            refused[metric.name] = f"its evaluator differs between the runs ({summarise(changed)})"
    for model in sorted(candidate.prices.keys() & baseline.prices.keys()):
        if candidate.prices[model] != baseline.prices[model]:
            costs = (
                m.name for m in (*TOTALS.values(), *candidate.metrics) if m.source == "cost_usd"
            )
            refused |= dict.fromkeys(costs, f"the price of '{model}' differs between the runs")
    for metric in candidate.metrics:
        for name in filter(refused.get, metric.needs):
            refused.setdefault(metric.name, f"it rests on '{name}', which cannot be compared")
    return refused


def files_of_system(evidence: Evidence, run: Run) -> set[str]:
    """The files that the run's system is known to read."""
    names: set[str] = set()
    for step in run.tested:
        names.update(name for kind, name in _reads(evidence, step, run) if kind in PATHS)
        if evidence.existing("identities", [identity := run.identities[step]]):
            parts = evidence.identity(identity)
            names.update(part.removeprefix(FILE) for part in parts if part.startswith(FILE))
    return names


def _judged_otherwise(evidence: Evidence, run: Run, before: Run) -> bool:
    now, then = ({(m.name, m.identity) for m in each.metrics} for each in (run, before))
    judges = (step for step in run.identities if step not in run.tested)
    return now != then or any(_changed_reads(evidence, step, run, before) for step in judges)


def _changed_step(evidence: Evidence, step: str, candidate: Run, baseline: Run) -> list[str]:
    if step not in baseline.identities:
        return []  # Only assertions that are new or edited use it, and their cases do not pair.
    if baseline.identities[step] != candidate.identities[step]:
        return [f"{step} changed"]
    return _changed_reads(evidence, step, candidate, baseline)


def _changed_reads(evidence: Evidence, step: str, *runs: Run) -> list[str]:
    """What has changed among the things that a step read.

    A function's code is in its log, not in its identity.
    """
    now, before = (_reads(evidence, step, run) for run in runs)
    changes = [
        describe_change(Read(*key, before[key]), digest)
        for key, digest in now.items()
        if before.get(key, digest) != digest and key[0] not in LISTINGS
    ]
    ours, theirs = now.get(("repository", "")), before.get(("repository", ""))
    if ours and theirs and ours not in evidence.logs.successors("", theirs):
        # A file that was seen to be read has been compared already. An opaque evaluator is not
        # taken to have changed with the system's own files, or no two runs could be compared.
        seen = {name for _, name in now.keys() & before.keys()}
        for run in runs if step not in runs[0].tested else ():
            seen |= files_of_system(evidence, run)
        latest = evidence.logs.successors("", theirs)[-1]
        new, old = evidence.logs.listing(ours), evidence.logs.listing(latest)
        changes += [
            describe_change(Read(GUESSED, name, old.get(name, ABSENT)), new.get(name, ABSENT))
            for name in sorted({name for name, _ in new.items() ^ old.items()} - seen)
        ]
    return changes


def _reads(evidence: Evidence, step: str, run: Run) -> dict[tuple[str, str], str]:
    found: dict[tuple[str, str], str] = {}
    for prefix in run.traces.get(step, {}).items():
        for kind, name, digest in evidence.logs.prefix(*prefix):
            if kind == "mentions":
                found |= {("mentioned", n): d for n, d in evidence.logs.listing(digest).items()}
            elif kind not in NOTES and kind not in OF_A_CRASH:
                found[kind, name] = digest
    return found
