"""Bounds on a classifier's precision, recall and F1, and on a change in its F1."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from oloproof.stats.gaffke import chance_mean_at_most
from oloproof.stats.interval import Interval, largest_refuted, tail
from oloproof.stats.rates import lower_bound

CLASSIFIER = "clopper_pearson_classifier@1"
MACRO_F1 = "bonferroni_macro_f1@1"
PAIRED_F1 = "gaffke_paired_f1@1"

Pairs = Mapping[tuple[bool, bool, bool], int]
"""How many cases had each truth, old prediction and new prediction."""

_PIECES = 8
_FOR_THE_OLD_F1 = 1 / 20  # The share of the chance of error that each of its bounds may use.


class Counts(NamedTuple):
    """How one class was predicted. A sizing scales them, so they need not be whole."""

    true_positives: float
    false_positives: float
    false_negatives: float


def precision_interval(counts: Counts, confidence: float) -> Interval:
    return _share(counts.true_positives, counts.false_positives, confidence)


def recall_interval(counts: Counts, confidence: float) -> Interval:
    return _share(counts.true_positives, counts.false_negatives, confidence)


def f1_interval(counts: Counts, confidence: float) -> Interval:
    """F1 is 2J / (1 + J), and J is a plain share: the true positives among all three counts."""
    share = _share(counts[0], counts.false_positives + counts.false_negatives, confidence)
    estimate, lower, upper = (None if j is None else 2 * j / (1 + j) for j in share[:3])
    return Interval(estimate, lower, upper, CLASSIFIER)


def macro_f1_interval(classes: Sequence[Counts], confidence: float) -> Interval:
    """The classes share the chance of error. One that has no counts could have any F1."""
    if not classes:
        return Interval(None, 0.0, 1.0, MACRO_F1)
    each = 1 - (1 - confidence) / len(classes)
    intervals = [(f1_interval(counts, each), n) for counts, n in Counter(classes).items()]
    parts = zip(*([n * (x or 0) for x in found[:3]] for found, n in intervals), strict=True)
    estimate, lower, upper = (sum(part) / len(classes) for part in parts)
    return Interval(estimate, lower, upper, MACRO_F1)


def f1_gain(pairs: Pairs) -> float | None:
    """The new F1 less the old. None if either is undefined."""
    old, new = (f1_interval(_counts(each), 0.5).estimate for each in (pairs, _swapped(pairs)))
    return None if old is None or new is None else new - old


def f1_gain_interval(pairs: Pairs, confidence: float) -> Interval:
    tests = (gain_test(each, confidence) for each in (pairs, _swapped(pairs)))
    least_gain, least_loss = (largest_refuted(test, tail(confidence), -1, 1) for test in tests)
    return Interval(f1_gain(pairs), least_gain, -least_loss, PAIRED_F1)


def gain_test(pairs: Pairs, confidence: float) -> Callable[[float], float]:
    """Gives the p-value of the claim that F1 rose by no more than some gain.

    If the old F1 were known, that would be a test on the mean of one score for each case.
    It is not known, so the gain must be refuted for every old F1 that is plausible.
    """
    _, first, last, _ = f1_interval(_counts(pairs), 1 - (1 - confidence) * _FOR_THE_OLD_F1)
    assert first is not None and last is not None
    edges = [first + (last - first) * n / _PIECES for n in range(_PIECES + 1)]
    share_left = 1 - 2 * _FOR_THE_OLD_F1

    def p_value(piece: tuple[float, float], gain: float) -> float:
        scores = {
            (truth, old, new): min((new - old) * (2 * truth - f1) for f1 in piece)
            - gain * (truth + new)
            for truth, old, new in product((False, True), repeat=3)
        }
        seen: Counter[float] = Counter()
        for cell, number in pairs.items():
            seen[scores[cell]] += number
        return chance_mean_at_most(0, seen, min(scores.values()), max(scores.values()))

    return lambda gain: max(p_value(piece, gain) for piece in pairwise(edges)) / share_left


def _share(right: float, wrong: float, confidence: float) -> Interval:
    total = right + wrong
    lower, upper = lower_bound(right, total, confidence), 1 - lower_bound(wrong, total, confidence)
    return Interval(right / total if total else None, lower, upper, CLASSIFIER)


def _counts(pairs: Pairs) -> Counts:
    """Of the old predictions."""
    cells = ((True, True), (False, True), (True, False))
    return Counts(*(sum(n for each, n in pairs.items() if each[:2] == cell) for cell in cells))


def _swapped(pairs: Pairs) -> Pairs:
    return {(truth, new, old): number for (truth, old, new), number in pairs.items()}
