"""What the calls to come would take, going by earlier runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oloproof.core.records import PART
from oloproof.core.runs import USER, Run, Spend


class Estimate(NamedTuple):
    """The expected time and cost of a build. None where earlier runs give nothing to go by."""

    seconds: float | None
    tokens: int | None
    cost_usd: float | None
    partly_priced: bool
    model_calls: int = 0  # Those that are replayed unless their requests have changed.


def estimate(
    calls: Mapping[str, float], runs: Sequence[Run], system_concurrency: int, judge_concurrency: int
) -> Estimate:
    """Estimate a build from earlier runs. `calls` is by step, and `runs` are newest first."""
    pools, tokens, cost, replayable = [0.0, 0.0], 0.0, 0.0, 0.0
    known = priced = unpriced = False
    criteria = {name for run in runs for name in run.criteria}
    played = next(
        (run for run in runs if run.spent_on([USER], True).targets and _answers(run).targets), None
    )
    if played and runs[0].user:
        answers = sum(number for step, number in calls.items() if step in played.tested)
        calls = {
            **calls,
            USER: answers * played.spent_on([USER], True).targets / _answers(played).targets,
        }
    for step, number in calls.items():
        spends = (run.spent.get(step, Spend()) + run.saved.get(step, Spend()) for run in runs)
        spend = next((spend for spend in spends if spend.targets), None)
        if not number or spend is None:
            continue
        known, scale = True, number / spend.targets
        pools[step in criteria or PART in step] += spend.seconds * scale
        replayable += spend.replayable * scale
        tokens += spend.tokens * scale
        cost += spend.cost_usd * scale
        priced, unpriced = priced or spend.priced > 0, unpriced or spend.unpriced > 0
    seconds = max(pools[0] / system_concurrency, pools[1] / judge_concurrency)
    return Estimate(
        seconds if known else None,
        round(tokens) or None,
        cost if priced else None,
        unpriced,
        round(replayable),
    )


def _answers(run: Run) -> Spend:
    return run.spent_on(run.tested)
