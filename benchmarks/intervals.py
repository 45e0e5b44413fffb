"""How long the interval on a mean takes, for a large suite. See docs/performance.md."""

import random
import sys
import time
from collections import Counter
from statistics import median

from measure import Goals

from oloproof.stats.betting import BOUNDED_MEAN
from oloproof.stats.methods import Methods

SCORES, REPEATS = 100_000, 5


def seconds_for(methods: Methods, scores: list[float]) -> float:
    started = time.perf_counter()
    methods.mean_interval(Counter(scores), 0, 1)
    return time.perf_counter() - started


def main() -> int:
    goals, chance = Goals("Intervals"), random.Random(1)
    scores = [chance.betavariate(2, 1) for _ in range(SCORES)]
    sides = (Methods(), Methods(mean=BOUNDED_MEAN))
    pairs = [[seconds_for(methods, scores) for methods in sides] for _ in range(REPEATS)]
    seconds, ratio = median(pair[0] for pair in pairs), median(a / b for a, b in pairs)
    measured = f"{seconds:.2f} s; {ratio:.2f} × the betting bound"
    goals.row(f"Gaffke's bound on {SCORES:,} distinct scores", measured, "< 0.5 s", seconds < 0.5)
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
