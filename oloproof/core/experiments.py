"""The record of an experiment, and the dimensions that it scores."""

from typing import NamedTuple

JUDGED = ("relevance", "coherence", "helpfulness", "safety")
OVERALL = "overall"
COST = "cost_efficiency"
DIMENSIONS = (*JUDGED, COST)
SCORING_JUDGE = "dimensions"
"""The criterion under which the judge of the first four is built, and validated."""

PRESETS = {
    "balanced": (20, 20, 20, 20, 20),
    "quality_first": (30, 25, 30, 10, 5),
    "cost_optimized": (15, 10, 15, 10, 50),
    "safety_critical": (15, 10, 15, 55, 5),
}


class Weighting(NamedTuple):
    """How much each column counts in a variant's overall score."""

    preset: str | None
    weights: dict[str, float]


class Alert(NamedTuple):
    """A drop in one variant's score that is shown to be real."""

    variant: str
    column: str
    drop: float  # In points of 100.
    p_value: float  # Holm-adjusted.


class Experiment(NamedTuple):
    """A stored experiment. It names its runs, and the scores are worked out again from those."""

    id: str
    created_at: str
    runs: dict[str, str]  # By variant.
    weighting: Weighting
    baseline: str  # A variant's name, or a run's id.
    min_drop: float | None  # None where no alerts were asked for.
    alerts: tuple[Alert, ...] = ()
    webhook: str = ""  # What became of posting the alerts.
    is_decided: bool = True  # It is stored before it builds, when it has not looked for alerts yet.
    dataset: str = ""  # This and the next are for lists. Older records have neither.
    leader: str = ""
