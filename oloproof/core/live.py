"""The records of experiments on live traffic."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple


class Kind(StrEnum):
    """Whether a live experiment is a shadow or a canary."""

    CANARY = "canary"
    SHADOW = "shadow"


class Phase(StrEnum):
    """The status of a live experiment."""

    DRAFT = "draft"
    ACTIVE = "active"
    COMPLETED = "completed"
    ROLLED_BACK = "rolled_back"


class Route(NamedTuple):
    """A model at one of the gateway's providers."""

    provider: str
    model: str

    @classmethod
    def named(cls, text: str) -> Route:
        provider, _, model = text.partition("/")
        return cls(provider, model)

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"


class LiveExperiment(NamedTuple):
    """A shadow or a canary, without its counts."""

    id: str
    type: str
    status: str
    name: str
    description: str | None
    baseline: Route
    candidate: Route
    traffic_pct: float | None  # For a canary.
    created_at: str
    started_at: str | None = None
    ended_at: str | None = None
    setup: str = ""  # A digest of the providers and the judge that it was measured with.
    regression: str = ""  # How the candidate was shown to be worse, once it has been.
    cleared: bool = False  # A later rollback of its pair took away its validation.

    @property
    def pair(self) -> tuple[Route, Route]:
        return self.baseline, self.candidate

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> LiveExperiment:
        routes: dict[str, Any] = {side: Route(*data[side]) for side in ("baseline", "candidate")}
        return cls(**data | routes)


class Constraints(NamedTuple):
    """The conditions that a canary must meet."""

    require_shadow_before_live: bool = False
    max_cost_drop_without_validation: float | None = None
    max_regression: float = 0.05  # As a share of the scale.
    min_samples_before_promotion: int = 30


class Actor(NamedTuple):
    """Who made a change, and from where."""

    actor: str
    origin: str
    address: str | None = None
    request_id: str | None = None


SERVER = Actor("oloproof", "automatic")
