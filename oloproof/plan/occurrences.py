"""Finds the cases that have equal inputs."""

from oloproof.plan.plan import Plan


def equal_inputs(plan: Plan) -> dict[str, list[str]]:
    """By the digest of an input that several cases have, their ids in the dataset's order."""

    def find() -> dict[str, list[str]]:
        first: dict[str, str] = {}
        found: dict[str, list[str]] = {}
        for case in plan.evidence.cases(plan.dataset.digests):
            if (earliest := first.setdefault(case.input_digest, case.id)) != case.id:
                found.setdefault(case.input_digest, [earliest]).append(case.id)
        return found

    return dict(plan.workspace.cache.remember(["equal inputs", plan.dataset.blocks], find))
