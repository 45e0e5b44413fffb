"""What every method returns."""

from typing import NamedTuple


class Interval(NamedTuple):
    """A bound is None where the data put no limit on that side."""

    estimate: float | None
    lower: float | None
    upper: float | None
    method: str


def tail(confidence: float) -> float:
    """The chance that one given side of a two-sided interval is wrong."""
    return (1 - confidence) / 2
