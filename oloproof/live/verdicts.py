"""What a tally shows: a regression, a validated pair, and whether a canary may start."""

from collections.abc import Sequence
from typing import NamedTuple

from oloproof.core.live import Constraints, Kind, LiveExperiment, Phase
from oloproof.core.values import count
from oloproof.live.tally import Tally
from oloproof.stats.interval import Interval
from oloproof.stats.sequences import Stream, paired_sequence, shown_worse, two_arm_sequence

CONFIDENCE = 0.95


class Regression(NamedTuple):
    """A drop that is shown to be larger than the margin."""

    metric: str
    drop: float  # In points of 100, as is the next.
    at_least: float


def quality_interval(kind: str, tally: Tally) -> Interval:
    """Candidate minus baseline, as a share of the scale."""
    if kind == Kind.SHADOW:
        return paired_sequence(tally.differences(), CONFIDENCE)
    return two_arm_sequence(tally.candidate.quality(), tally.baseline.quality(), CONFIDENCE)


def regression(kind: str, tally: Tally, margin: float) -> Regression | None:
    """The regression that the tally shows, if any.

    A canary has two tests, each wrong at most 2.5% of the time however often it is asked.
    """
    if kind == Kind.SHADOW:
        worse = tally.differences().negated().exceeds(CONFIDENCE)(margin)
        return _regression("quality", quality_interval(kind, tally)) if worse else None
    for metric, new, old in (
        ("error_rate", tally.candidate.success(), tally.baseline.success()),
        ("quality", tally.candidate.quality(), tally.baseline.quality()),
    ):
        if shown_worse(new, old, margin, CONFIDENCE):
            return _regression(metric, two_arm_sequence(new, old, CONFIDENCE))
    return None


def _regression(metric: str, interval: Interval) -> Regression:
    return Regression(metric, -100 * (interval.estimate or 0), -100 * (interval.upper or 0))


def unguarded(canary: LiveExperiment, tally: Tally, constraints: Constraints, blind: str) -> str:
    """Why not even the worst candidate would be rolled back, on as many users as there have been.

    `blind` is why quality is not being scored, if it is not. Empty if a rollback can happen.
    """
    if canary.traffic_pct in (0, 100):
        idle = "baseline" if canary.traffic_pct else "candidate"
        return f"At {canary.traffic_pct:g}% the {idle} has no traffic, so no automatic rollback."
    new, old = tally.candidate, tally.baseline

    def could_show(candidate: Stream, baseline: Stream) -> bool:
        worst = candidate._replace(values={0: sum(candidate.values.values())})
        return shown_worse(worst, baseline, constraints.max_regression, CONFIDENCE)

    users = sum(arm.unit_successes.seen.total() for arm in (new, old))
    sentences = (
        [f"There is no automatic rollback for poor quality, since {blind}."] if blind else []
    )
    if not could_show(new.success(), old.success()):
        sentences.append(
            f"There can be no automatic rollback yet: with {count(users, 'user')} so far, not even "
            "a candidate that always failed could be shown to be worse."
        )
    elif not blind and not could_show(new.quality(), old.quality()):
        scored = sum(arm.unit_qualities.seen.total() for arm in (new, old))
        sentences.append(
            "There can be no automatic rollback for poor quality yet: the judge's scores for "
            f"{scored:,} of {count(users, 'user')} could not show a drop."
        )
    return " ".join(sentences)


def lacking(shadow: LiveExperiment, tally: Tally, constraints: Constraints, setup: str) -> str:
    """Why a shadow's evidence does not validate its pair today. Empty if it does."""
    pairs, needed = tally.pairs.seen.total(), constraints.min_samples_before_promotion
    if shadow.cleared or shadow.status == Phase.ROLLED_BACK:
        return "its pair has been rolled back since it began"
    if shadow.setup != setup:
        return "its providers or its judge have changed since it began"
    if pairs < needed:
        return f"it has {pairs:,} judged pairs, and needs {needed:,} (min_samples_before_promotion)"
    if not tally.differences().exceeds(CONFIDENCE)(-constraints.max_regression):
        points = 100 * constraints.max_regression
        return f"its interval does not rule out a drop of {points:g} points (max_regression)"
    return ""


def needs_validation(constraints: Constraints, prices: Sequence[tuple[float, float] | None]) -> str:
    """The constraint that asks for a validated pair. The baseline's price comes first."""
    if constraints.require_shadow_before_live:
        return "the constraints always ask for one (require_shadow_before_live)"
    if (most := constraints.max_cost_drop_without_validation) is None or most >= 1:
        return ""
    old, new = (None if price is None else sum(price) for price in prices)
    if old is None or new is None:
        return "`pricing` lacks one of the models (max_cost_drop_without_validation)"
    if old and (drop := round(1 - new / old, 9)) > most:
        return f"the price is {drop:.0%} lower, over {most:.0%} (max_cost_drop_without_validation)"
    return ""
