"""A policy: the rules that a run or a comparison must meet."""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    """The states in which a rule can end."""

    PASS = "PASS"
    FAIL = "FAIL"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"


class RuleKind(StrEnum):
    """The kinds of rule."""

    INTERVAL_THRESHOLD = "interval_threshold"
    OBSERVED_COUNT = "observed_count"
    OBSERVED_THRESHOLD = "observed_threshold"
    OBSERVED_LOSSES = "observed_losses"
    OBSERVED_CHANGE = "observed_change"
    SUPERIORITY = "superiority"
    NON_INFERIORITY = "non_inferiority"
    EQUIVALENCE = "equivalence"

    @property
    def counts(self) -> bool:
        return self in (RuleKind.OBSERVED_COUNT, RuleKind.OBSERVED_LOSSES)

    @property
    def is_observed(self) -> bool:
        """Whether it decides on this dataset's own figures, with no interval."""
        return self.startswith("observed_")

    @property
    def compares(self) -> bool:
        alone = (RuleKind.INTERVAL_THRESHOLD, RuleKind.OBSERVED_COUNT, RuleKind.OBSERVED_THRESHOLD)
        return self not in alone


class Rule(NamedTuple):
    """One requirement on one metric."""

    id: str
    metric: str
    kind: RuleKind
    min: float | None = None  # Or `observed_min`, according to its kind.
    max: float | None = None
    max_failures: int = 0
    margin: float = 0
    max_lost: int = 0
    direction: str = "min"
    where: str | None = None
    max_missing_fraction: float | None = None
    requires_manual_review: bool = False
    advisory: bool = False
    max_increase: float = 0
    tolerance: float = 0
    confirm: int = 0
    corrected: bool = False


class Policy(NamedTuple):
    """A policy file's rules and settings."""

    name: str
    rules: tuple[Rule, ...]
    confidence_level: float
    block_on: frozenset[str]
    warn_on: frozenset[str]
    require_validated_evaluators: bool
    difference_method: str
    minimum_evaluator_agreement: float
    minimum_simulated_user_realism: float
    mean_method: str = "gaffke@1"
