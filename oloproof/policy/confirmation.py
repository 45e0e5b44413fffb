"""Reads the extra samples that `confirm` took of a run's lost cases."""

from dataclasses import replace

from oloproof.core.records import Status
from oloproof.core.rules import Rule
from oloproof.core.runs import Run
from oloproof.policy.losses import Change
from oloproof.policy.observations import Observation, Records, Values, observations


def extra_samples(run: Run, baseline: Run, rule: Rule, records: Records) -> dict[str, Change]:
    """By case. There are none unless enough were taken, of this metric and for this baseline."""
    taken, metric = run.samples, run.metric(rule.metric)
    is_covered = 0 < rule.confirm <= taken.size and rule.metric in taken.criteria
    if not is_covered or run.baseline != baseline.id:
        return {}
    now, before = (
        observations(replace(run, chunks=tuple(chunks), replicates=taken.size), records)
        for chunks in (taken.chunks, taken.baseline_chunks)
    )
    earlier = {each.case.id: _answered(each, rule)[: rule.confirm] for each in before}
    return {
        each.case.id: Change(each.case.id, earlier.get(each.case.id, []), values[: rule.confirm])
        for each in now
        if (values := each.values(metric))
    }


def _answered(found: Observation, rule: Rule) -> Values:
    """Under `on_execution_error: fail`, an outage of the baseline would otherwise clear a loss."""
    cells = zip(found.executions(), found.judgments(rule.metric), strict=True)
    return [verdict.value if answer.status == Status.OK else None for answer, verdict in cells]
