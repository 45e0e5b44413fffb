"""What one live experiment has seen. Values are grouped, so it does not grow with the traffic."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from oloproof.stats.sequences import Stream

_MOST_CAUSES = 100
_LONGEST_CAUSE = 200


class Served(NamedTuple):
    """How one request went. Latency and cost are known only for a whole answer."""

    failed: bool
    latency_ms: float | None = None
    cost_usd: float | None = None
    error: str = ""


@dataclass
class Histogram:
    """Counts of rounded values, with the number that are missing."""

    seen: Counter[float] = field(default_factory=Counter)
    missing: int = 0

    def add(self, value: float | None) -> None:
        if value is None:
            self.missing += 1
        else:
            self.seen[round(value, 3)] += 1

    def median(self) -> float | None:
        left = self.seen.total() / 2
        for value in sorted(self.seen):
            if (left := left - self.seen[value]) <= 0:
                return value
        return None


@dataclass
class Arm:
    """The counts of one model in a live experiment."""

    samples: int = 0
    errors: int = 0
    priced: int = 0
    cost_usd: float = 0
    latencies: Histogram = field(default_factory=Histogram)
    qualities: Histogram = field(default_factory=Histogram)  # From 0 to 1, as are the next two.
    unit_qualities: Histogram = field(default_factory=Histogram)
    unit_successes: Histogram = field(default_factory=Histogram)
    # Failures and answers come back at different speeds, so a unit that is still out counts as
    # missing. One that was out when the server stopped stays so.
    awaited: int = 0

    def __post_init__(self) -> None:
        # This is no field, and so is never stored: a provider's error may quote a prompt.
        self.causes: Counter[str] = Counter()

    def count(self, served: Served) -> None:
        cause = " ".join(served.error.split())[:_LONGEST_CAUSE]
        if cause and (cause in self.causes or len(self.causes) < _MOST_CAUSES):
            self.causes[cause] += 1
        self.samples += 1
        self.errors += served.failed
        if served.latency_ms is not None:
            self.latencies.add(float(f"{served.latency_ms:.3g}"))
        if served.cost_usd is not None:
            self.priced += 1
            self.cost_usd += served.cost_usd

    def quality(self) -> Stream:
        return Stream(self.unit_qualities.seen, self.unit_qualities.missing + self.awaited)

    def success(self) -> Stream:
        return Stream(self.unit_successes.seen, self.unit_successes.missing + self.awaited)


@dataclass
class Tally:
    """All the counts of one live experiment."""

    baseline: Arm = field(default_factory=Arm)
    candidate: Arm = field(default_factory=Arm)
    pairs: Histogram = field(default_factory=Histogram)  # A shadow's differences in quality.
    dropped: int = 0  # Requests that a shadow had no room for.
    unjudged: int = 0  # Requests that the judge had no room for.

    def differences(self) -> Stream:
        return Stream(self.pairs.seen, self.pairs.missing + self.candidate.awaited, low=-1)

    def to_json(self) -> Any:
        return _plain(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Tally:
        arms: dict[str, Any] = {
            side: Arm(**_revived(data[side])) for side in ("baseline", "candidate")
        }
        return cls(**_revived(data) | arms)


def _plain(value: Any) -> Any:
    if isinstance(value, Histogram):
        return [[*value.seen.items()], value.missing]
    if isinstance(value, Arm | Tally):
        return {name: _plain(getattr(value, name)) for name in value.__dataclass_fields__}
    return value


def _revived(data: dict[str, Any]) -> dict[str, Any]:
    return {
        name: Histogram(Counter(dict(value[0])), value[1]) if isinstance(value, list) else value
        for name, value in data.items()
    }
