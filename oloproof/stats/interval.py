"""What every method returns, and the few steps that they share."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

Weights = Mapping[float, float]
"""How many times each value was seen."""

_HALVINGS = 36


class Interval(NamedTuple):
    """A bound is None where the data put no limit on that side."""

    estimate: float | None
    lower: float | None
    upper: float | None
    method: str


def tail(confidence: float) -> float:
    """The chance that one given side of a two-sided interval is wrong."""
    return (1 - confidence) / 2


def mean_of(values: Weights) -> float | None:
    total = sum(values.values())
    return math.fsum(value * n for value, n in values.items()) / total if total else None


def largest_refuted(is_refuted: Callable[[float], bool], low: float, high: float) -> float:
    """A lower bound, by bisection: the data refute every value from `low` up to it."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if is_refuted(middle):
            low = middle
        else:
            high = middle
    return low
