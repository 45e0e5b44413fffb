"""Times oloproof and pydantic-evals in turn, as whole processes. See docs/performance.md."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measure import OLOPROOF, Sample, measure, stand_in, verdict
from suite import Suite

MOST_MEGABYTES = 300


class Work(NamedTuple):
    name: str
    ours: Callable[[], Sample]
    theirs: Callable[[], Sample] | None = None
    goal: float | None = None


def works(folder: Path, peer: str, url: str) -> Iterator[Work]:
    small, single = (Suite(folder, 120, "slow", concurrency, peer) for concurrency in (16, 1))
    medium, large = (Suite(folder, cases, "instant", 8, peer) for cases in (10_000, 100_000))
    http = Suite(folder, 2000, url, 64, peer)
    yield Work("120 cases of 0.1 s, concurrency 16", small.cold, small.peer, 0.8)
    yield Work("the same, unchanged", small.unchanged, small.peer)
    yield Work("the same, cold, concurrency 1", single.cold, single.peer)
    yield Work("10,000 instant cases, cold", medium.cold, medium.peer, 0.5)
    yield Work("the same, unchanged", medium.unchanged, medium.peer, 0.08)
    yield Work("the same, one input edited", medium.edited, medium.peer, 0.3)
    yield Work("2,000 HTTP cases of 50 ms, concurrency 64", http.cold, http.peer, 0.5)
    yield Work("`--help`", lambda: measure([OLOPROOF, "--help"], folder))
    yield Work("100,000 instant cases, cold", large.cold, large.peer, 0.5)
    yield Work("`compare` of two such runs", large.compared)


def middle(samples: list[Sample]) -> Sample:
    return Sample(median(s.seconds for s in samples), max(s.megabytes for s in samples))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a Python that has pydantic-evals")
    parser.add_argument("--repeats", type=int, default=5)
    options, missed, previous = parser.parse_args(), [], Sample(0, 0)
    print("| Work | oloproof | pydantic-evals | Ratio | Goal |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, stand_in() as url:
        for work in works(Path(folder), str(Path(options.peer).absolute()), url):
            rounds = [(work.ours(), work.theirs and work.theirs()) for _ in range(options.repeats)]
            ours, theirs = (
                middle([*side]) if side[0] else None for side in zip(*rounds, strict=True)
            )
            against, goal = (previous, 1) if "compare" in work.name else (theirs, work.goal)
            ratio = ours.seconds / against.seconds if against else None
            cells = [
                f"{s.seconds:.2f} s, {s.megabytes:.0f} MB" if s else "" for s in (ours, theirs)
            ]
            cells += [f"{ratio:.3f}" if ratio else "", f"≤ {goal}" if goal else ""]
            print(f"| {work.name} | {' | '.join(cells)} |", flush=True)
            if (goal and ratio > goal) or ours.megabytes > MOST_MEGABYTES:
                missed.append(work.name)
            previous = ours
    return verdict(missed)


if __name__ == "__main__":
    sys.exit(main())
