"""One metric, or one paired difference, over some cases: all that a rule is decided on."""

from __future__ import annotations

from typing import Any, NamedTuple

from oloproof.stats.interval import Interval


class Measurement(NamedTuple):
    """A metric's interval, with its counts.

    The counts are of cases. One with a missing replicate is missing.
    """

    interval: Interval
    if_low: Interval  # Had all that is missing been at its lowest,
    if_high: Interval  # or at its highest.
    observed: int
    missing: int
    excluded: int
    units: int
    failed: int = 0  # In a comparison, the cases lost.
    could_fail: int = 0
    passed: int = 0  # In a comparison, the cases gained.
    could_pass: int = 0
    flaky: int = 0
    flaky_examples: tuple[str, ...] = ()
    unpaired: int = 0  # In a comparison, the baseline's cases that have no partner.
    pairs: int = 0  # In a comparison, how many cases paired,
    possible_pairs: int = 0  # and how many the smaller side has.
    labelled: int = 0  # For a corrected rate, the drawn rows that people have labelled,
    blank: int = 0  # and those that they have not.

    @property
    def missing_fraction(self) -> float:
        """What `max_missing_fraction` limits. An unpaired baseline case counts as missing."""
        absent = self.missing + self.unpaired
        return absent / (self.observed + absent) if absent else 0

    @classmethod
    def from_json(cls, data: list[Any]) -> Measurement:
        interval, if_low, if_high, *rest = data
        found = cls(Interval(*interval), Interval(*if_low), Interval(*if_high), *rest)
        return found._replace(flaky_examples=tuple(found.flaky_examples))


_UNKNOWN = Interval(None, None, None, "")
NOTHING = Measurement(_UNKNOWN, _UNKNOWN, _UNKNOWN, 0, 0, 0, 0)


class Query(NamedTuple):
    """A metric, and the `where` that narrows its cases."""

    metric: str
    where: str | None = None


def spanning(estimate: float | None, if_low: Interval, if_high: Interval) -> Interval:
    """The interval that holds whatever the missing values were."""
    return Interval(estimate, if_low.lower, if_high.upper, if_low.method)
