"""Finds the cases that have equal inputs, and keeps them from counting one sample twice."""

from collections.abc import Sequence

from oloproof.config.dataset.blocks import Dataset
from oloproof.plan.targets import NO_CASE, PlannedStep
from oloproof.store.cache import ActionCache
from oloproof.store.evidence import Evidence


def equal_inputs(dataset: Dataset, evidence: Evidence, cache: ActionCache) -> dict[str, list[str]]:
    """By the digest of an input that several cases have, their ids in the dataset's order."""

    def find() -> dict[str, list[str]]:
        first: dict[str, str] = {}
        found: dict[str, list[str]] = {}
        for case in evidence.cases(dataset.digests):
            if (earliest := first.setdefault(case.input_digest, case.id)) != case.id:
                found.setdefault(case.input_digest, [earliest]).append(case.id)
        return found

    return dict(cache.remember(["equal inputs", dataset.blocks], find))


def stored_names(step: PlannedStep, ids: Sequence[str], replicate: int) -> list[str]:
    return [step.stored_name(NO_CASE._replace(id=each), replicate) for each in ids]


def retire_shared_samples(evidence: Evidence, groups: Sequence[Sequence[str]]) -> None:
    """Where two targets of a group last used the same sample, stop reusing the later one's results.

    A case that takes another's place is given its sample, since it may be that case renamed. If the
    other comes back, as when two branches are merged, one of them needs a new sample.
    """
    evidence.results.index()
    used = evidence.calls.last_used_by([name for names in groups for name in names])
    later = set()
    for names in groups:
        holders: dict[str, str] = {}
        for name in names:
            for call_id, place in used.get(name, ()):
                is_held = holders.setdefault(place, name) != name
                if is_held and evidence.calls.get(call_id).request.is_chat:
                    later.add(name)
    if later and evidence.calls.retire_results_of(later):
        evidence.next_generation()
