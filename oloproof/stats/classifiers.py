"""Bounds on a classifier's precision, recall and F1, and on a change in its F1.

Each is a ratio of two means over independent units. A ratio is refuted by testing the mean of its
numerator less that multiple of its denominator. Where each unit is one prediction, Gaffke's test
of that mean is Clopper and Pearson's.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise, product
from math import fsum
from typing import NamedTuple

from oloproof.stats.gaffke import chance_mean_at_most
from oloproof.stats.interval import Interval, largest_refuted, tail
from oloproof.stats.rates import lower_bound

CLASSIFIER = "classifier_ratio@1"
MACRO_F1 = "bonferroni_macro_f1@1"
PAIRED_F1 = "gaffke_paired_f1@1"

_PIECES = 8
_FOR_THE_OLD_F1 = 1 / 20  # The share of the chance of error that each of its bounds may use.


class Shares(NamedTuple):
    """How one unit's predictions of one class came out. The rest were true negatives."""

    true_positives: float
    false_positives: float
    false_negatives: float

    @classmethod
    def of(cls, truth: bool, said: bool) -> "Shares":
        return cls(truth and said, said and not truth, truth and not said)

    @classmethod
    def average(cls, members: Sequence["Shares"]) -> "Shares":
        return cls(*(fsum(part) / len(members) for part in zip(*members, strict=True)))


Units = Mapping[Shares, float]
"""How many units had each outcome. A sizing scales the numbers, so they need not be whole."""

Pairs = Mapping[tuple[Shares, Shares], float]
"""The same, for the old predictions and the new."""

_CORNERS = [
    (Shares.of(truth, old), Shares.of(truth, new))
    for truth, old, new in product((False, True), repeat=3)
]


def precision_interval(units: Units, confidence: float) -> Interval:
    return _ratio((((hit, extra), n) for (hit, extra, _), n in units.items()), confidence)


def recall_interval(units: Units, confidence: float) -> Interval:
    return _ratio((((hit, missed), n) for (hit, _, missed), n in units.items()), confidence)


def f1_interval(units: Units, confidence: float) -> Interval:
    """F1 is 2J / (1 + J), where J is the true positives' share of all three outcomes."""
    found = _ratio((((each[0], each[1] + each[2]), n) for each, n in units.items()), confidence)
    estimate, lower, upper = (None if j is None else 2 * j / (1 + j) for j in found[:3])
    return Interval(estimate, lower, upper, CLASSIFIER)


def macro_f1_interval(classes: Sequence[Units], confidence: float) -> Interval:
    """The classes share the chance of error. One that has no units could have any F1."""
    if not classes:
        return Interval(None, 0.0, 1.0, MACRO_F1)
    each = 1 - (1 - confidence) / len(classes)
    alike = Counter(frozenset(units.items()) for units in classes)
    intervals = [(f1_interval(dict(units), each), n) for units, n in alike.items()]
    parts = zip(*([n * (x or 0) for x in found[:3]] for found, n in intervals), strict=True)
    estimate, lower, upper = (fsum(part) / len(classes) for part in parts)
    return Interval(estimate, lower, upper, MACRO_F1)


def f1_gain(pairs: Pairs) -> float | None:
    """The new F1 less the old. None if either is undefined."""
    old, new = (f1_interval(_old(each), 0.5).estimate for each in (pairs, _swapped(pairs)))
    return None if old is None or new is None else new - old


def f1_gain_interval(pairs: Pairs, confidence: float) -> Interval:
    tests = (gain_test(each, confidence) for each in (pairs, _swapped(pairs)))
    least_gain, least_loss = (largest_refuted(test, tail(confidence), -1, 1) for test in tests)
    return Interval(f1_gain(pairs), least_gain, -least_loss, PAIRED_F1)


def gain_test(pairs: Pairs, confidence: float) -> Callable[[float], float]:
    """Gives the p-value of the claim that F1 rose by no more than some gain.

    If the old F1 were known, that would be a test on the mean of one score for each unit.
    It is not known, so the gain must be refuted for every old F1 that is plausible.
    """
    _, first, last, _ = f1_interval(_old(pairs), 1 - (1 - confidence) * _FOR_THE_OLD_F1)
    assert first is not None and last is not None
    edges = [first + (last - first) * n / _PIECES for n in range(_PIECES + 1)]
    share_left = 1 - 2 * _FOR_THE_OLD_F1

    def p_value(piece: tuple[float, float], gain: float) -> float:
        def score(old: Shares, new: Shares) -> float:
            hits, extras = new[0] - old[0], new[1] - old[1]
            size = 2 * new.true_positives + new.false_positives + new.false_negatives
            return min(2 * hits - f1 * (hits + extras) for f1 in piece) - gain * size

        seen: dict[float, float] = {}
        for sides, number in pairs.items():
            value = score(*sides)
            seen[value] = seen.get(value, 0) + number
        possible = [score(*sides) for sides in _CORNERS]
        return chance_mean_at_most(0, seen, min(possible), max(possible))

    return lambda gain: max(p_value(piece, gain) for piece in pairwise(edges)) / share_left


def _ratio(units: Iterable[tuple[tuple[float, float], float]], confidence: float) -> Interval:
    """Bounds right / (right + wrong). Each item has a unit's two shares, and how many are alike."""
    found = [*units]
    right, wrong = (fsum(shares[side] * n for shares, n in found) for side in (0, 1))

    def lower(side: int) -> float:
        if all(share in (0, 1) for shares, _ in found for share in shares):
            return lower_bound(round((right, wrong)[side]), round(right + wrong), confidence)

        def p_value(ratio: float) -> float:
            scores: dict[float, float] = {}
            for shares, number in found:
                score = shares[side] - ratio * sum(shares)
                scores[score] = scores.get(score, 0) + number
            return chance_mean_at_most(0, scores, -ratio, 1 - ratio)

        return largest_refuted(p_value, tail(confidence), 0, 1)

    estimate = right / (right + wrong) if right + wrong else None
    return Interval(estimate, lower(0), 1 - lower(1), CLASSIFIER)


def _old(pairs: Pairs) -> Units:
    units: dict[Shares, float] = {}
    for (old, _), number in pairs.items():
        units[old] = units.get(old, 0) + number
    return units


def _swapped(pairs: Pairs) -> Pairs:
    return {(new, old): number for (old, new), number in pairs.items()}
