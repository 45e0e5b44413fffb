"""Tells apart the cases that have equal inputs, without using their ids."""

from collections import Counter

from oloproof.plan.plan import Plan


def repeated_inputs(plan: Plan) -> dict[str, int]:
    """By id, how many earlier cases have the same input. A case with none is left out."""

    def find() -> dict[str, int]:
        seen: Counter[str] = Counter()
        found = {}
        for case in plan.evidence.cases(plan.dataset.digests):
            if earlier := seen[case.input_digest]:
                found[case.id] = earlier
            seen[case.input_digest] += 1
        return found

    return dict(plan.workspace.cache.remember(["repeated inputs", plan.dataset.blocks], find))
