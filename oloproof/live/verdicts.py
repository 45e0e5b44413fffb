"""What a tally shows: a regression, a validated pair, and whether a canary may start."""

from collections.abc import Sequence
from typing import NamedTuple

from oloproof.core.live import Constraints, Kind, LiveExperiment, Phase
from oloproof.live.tally import Tally
from oloproof.stats.interval import Interval
from oloproof.stats.sequences import paired_sequence, shown_worse, two_arm_sequence

CONFIDENCE = 0.95


class Regression(NamedTuple):
    metric: str
    drop: float  # In points of 100, as is the next.
    at_least: float


def quality_interval(kind: str, tally: Tally) -> Interval:
    """Candidate minus baseline, as a share of the scale."""
    if kind == Kind.SHADOW:
        return paired_sequence(tally.differences(), CONFIDENCE)
    return two_arm_sequence(tally.candidate.quality(), tally.baseline.quality(), CONFIDENCE)


def regression(kind: str, tally: Tally, margin: float) -> Regression | None:
    """A canary has two tests, each wrong at most 2.5% of the time however often it is asked."""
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


def lacking(shadow: LiveExperiment, tally: Tally, constraints: Constraints, setup: str) -> str:
    """Why a shadow's evidence does not validate its pair today. Empty if it does."""
    pairs, needed = tally.pairs.seen.total(), constraints.min_samples_before_promotion
    if shadow.cleared or shadow.status == Phase.ROLLED_BACK:
        return "its pair has been rolled back since it began"
    if shadow.setup != setup:
        return "its providers or its judge have changed since it began"
    if pairs < needed:
        return f"it has {pairs:,} judged pairs, and min_samples_before_promotion is {needed:,}"
    if not tally.differences().exceeds(CONFIDENCE)(-constraints.max_regression):
        points = 100 * constraints.max_regression
        return f"its interval does not rule out a drop of {points:g} points (max_regression)"
    return ""


def needs_validation(constraints: Constraints, prices: Sequence[tuple[float, float] | None]) -> str:
    """The constraint that asks for a validated pair. The baseline's price comes first."""
    if constraints.require_shadow_before_live:
        return "require_shadow_before_live is set"
    if (most := constraints.max_cost_drop_without_validation) is None or most >= 1:
        return ""
    old, new = (None if price is None else sum(price) for price in prices)
    if old is None or new is None:
        return "max_cost_drop_without_validation is set and `pricing` lacks one of the models"
    if old and (drop := round(1 - new / old, 9)) > most:
        return f"the price is {drop:.0%} lower, and max_cost_drop_without_validation is {most:g}"
    return ""
