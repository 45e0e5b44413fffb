"""Works out how evaluators depend on one another, through `requires` and `verdicts`."""

from collections.abc import Collection, Mapping, Sequence

from oloproof.compiler.ordering import find_cycle
from oloproof.errors import Problems, suggest
from oloproof.evaluators.base import Evaluator
from oloproof.evaluators.source_reads import ALL_VERDICTS
from oloproof.graph.steps import Need, Use

Dependencies = dict[str, tuple[Need, ...]]
"""What each criterion needs of the others."""


def dependencies(
    evaluators: Sequence[Evaluator], criteria: Collection[str], problems: Problems
) -> Dependencies:
    """What each evaluator needs of the others.

    `criteria` also has the names of the evaluators that have a mistake.
    """
    by_name, found = {each.criterion: each for each in evaluators}, {}
    for position, evaluator in enumerate(evaluators):
        with problems.collect():
            earlier = [each.criterion for each in evaluators[:position] if not each.compares]
            needs = (*_required(evaluator, by_name), *_read(evaluator, earlier))
            for need in needs:
                key = "requires" if need.use is Use.PASS else None
                if need.step in by_name and by_name[need.step].compares:
                    message = f"'{need.step}' compares two runs, so nothing can depend on it"
                    raise evaluator.section.error(key, message, "Name another criterion.")
                if need.step not in criteria:
                    others = [name for name in criteria if name != evaluator.criterion]
                    hint = suggest(need.step, others) or "Add an evaluator for it."
                    raise evaluator.section.error(key, f"there is no criterion '{need.step}'", hint)
            found[evaluator.criterion] = needs
    with problems.collect():
        if cycle := find_cycle({name: [n.step for n in needs] for name, needs in found.items()}):
            message = f"these criteria depend on one another: {' → '.join(cycle)}"
            hint = "Remove one link, from `requires` or from the `verdicts` that it reads."
            raise by_name[cycle[0]].section.error("requires", message, hint)
    return found


def resting_on(criterion: str, found: Dependencies) -> tuple[str, ...]:
    """The criteria that this one depends on, directly or not."""
    reached: dict[str, None] = {}
    pending = [criterion]
    while pending:
        new = [need.step for need in found.get(pending.pop(), ()) if need.step not in reached]
        reached |= dict.fromkeys(new)
        pending += new
    return tuple(reached)


def _required(evaluator: Evaluator, by_name: Mapping[str, Evaluator]) -> list[Need]:
    names = dict.fromkeys(evaluator.options.requires or ())
    for name in names:
        if name in by_name and by_name[name].is_scored and not by_name[name].compares:
            hint = f"Give '{name}' a `threshold`."
            raise evaluator.section.error(
                "requires", f"'{name}' is a score, so it cannot pass", hint
            )
    return [Need(name, Use.PASS, evaluator.worst) for name in names]


def _read(evaluator: Evaluator, earlier: list[str]) -> list[Need]:
    """`verdicts` as a whole holds the criteria that are listed before the reader."""
    read = evaluator.verdicts_read()
    names = dict.fromkeys(n for name in read for n in (earlier if name == ALL_VERDICTS else [name]))
    if read and not names:
        hint = "`verdicts` holds the criteria listed before this one. Move it down, or name one."
        raise evaluator.section.error(None, "it reads `verdicts`, and there are none yet", hint)
    return [Need(name, Use.VERDICT) for name in names]
