"""The plain values that a `Result` is made of."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class MetricResult:
    """A metric's estimate, its confidence interval, and how many cases it counted."""

    estimate: float | None
    lower: float | None
    upper: float | None
    observed: int
    missing: int
    excluded: int


@dataclass(frozen=True)
class RuleResult:
    """How one rule was decided."""

    id: str
    metric: str
    state: str  # PASS, FAIL, INSUFFICIENT_EVIDENCE or MANUAL_REVIEW.
    action: str  # ALLOW, WARN or BLOCK.
    reasons: tuple[str, ...]
    message: str  # Empty if it passed.
    compares: bool  # It is about the change from a baseline.


@dataclass(frozen=True)
class Verdict:
    """One evaluator's finding. If it is missing or does not apply, it has no verdict or score."""

    passed: bool | None
    score: float | None
    reason: str
    status: str


@dataclass(frozen=True)
class CaseResult:
    """One replicate of a case, with its answer and its verdicts by criterion."""

    id: str
    replicate: int
    input: Any
    expected: Any
    metadata: dict[str, Any]
    output: Any
    artifacts: dict[str, Any]
    error: str | None  # Why the system gave no answer.
    latency_ms: float | None
    cost_usd: float | None
    verdicts: dict[str, Verdict]
    passed: bool | None  # False if anything failed or is missing. None if nothing passed either.
