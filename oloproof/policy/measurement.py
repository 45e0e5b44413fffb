"""One metric, or one paired difference, over some cases: all that a rule is decided on."""

from __future__ import annotations

from typing import Any, NamedTuple

from oloproof.stats.interval import Interval


class Measurement(NamedTuple):
    """The counts are of cases. One with a missing replicate is missing."""

    interval: Interval
    if_low: Interval  # Had all that is missing been at its lowest,
    if_high: Interval  # or at its highest.
    observed: int
    missing: int
    excluded: int
    units: int
    failed: int = 0  # In a comparison: passed in the baseline, and failed now.
    could_fail: int = 0
    passed: int = 0  # In a comparison: failed in the baseline, and passed now.
    could_pass: int = 0
    flaky: int = 0
    flaky_examples: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, data: list[Any]) -> Measurement:
        interval, if_low, if_high, *rest = data
        found = cls(Interval(*interval), Interval(*if_low), Interval(*if_high), *rest)
        return found._replace(flaky_examples=tuple(found.flaky_examples))


class Query(NamedTuple):
    metric: str
    where: str | None = None


def spanning(estimate: float | None, if_low: Interval, if_high: Interval) -> Interval:
    """The interval that holds whatever the missing values were."""
    return Interval(estimate, if_low.lower, if_high.upper, if_low.method)
