"""Times oloproof and a yardstick in turn, as whole processes. See docs/performance.md."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measure import OLOPROOF, Sample, measure, stand_in, verdict
from suite import Suite

MOST_MEGABYTES = 300
PEER = "pydantic-evals"


class Work(NamedTuple):
    name: str
    ours: Callable[[], Sample]
    against: str = ""
    theirs: Callable[[], Sample] | None = None
    goal: float | None = None
    megabytes: int = MOST_MEGABYTES


def works(folder: Path, peer: str, url: str) -> Iterator[Work]:
    small = Suite(folder, 120, "slow", 16, peer)
    medium, large = (Suite(folder, cases, "instant", 8, peer) for cases in (10_000, 100_000))
    http, chat = Suite(folder, 2000, url, 64), Suite(folder, 1000, "chatbot")
    yield Work("120 cases of 0.1 s, concurrency 16", small.cold, PEER, small.peer, 0.8)
    yield Work("10,000 instant cases, cold", medium.cold, PEER, medium.peer, 0.3)
    yield Work("10,000, unchanged", medium.unchanged, PEER, medium.peer, 0.08)
    yield Work("10,000, one input edited", medium.edited, PEER, medium.peer, 0.1)
    yield Work("2,000 HTTP cases of 50 ms, at 64", http.cold, "a bare script", http.bare, 1.25)
    yield Work("1,000 openai calls, replayed", chat.replayed, "a mock transport", chat.bare, 1.5)
    yield Work("`--help`", lambda: measure([OLOPROOF, "--help"], folder))
    yield Work("100,000 instant cases, cold", large.cold, PEER, large.peer, 0.25, 200)
    yield Work("100,000, one input edited", large.edited, "unchanged", large.unchanged, 3)
    yield Work("`compare` of two such runs", large.compared, "building one", large.second_build, 1)


def middle(samples: list[Sample]) -> Sample:
    return Sample(median(s.seconds for s in samples), max(s.megabytes for s in samples))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a Python that has pydantic-evals")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="words in the names of the rows to measure")
    options, missed = parser.parse_args(), []
    print("| Work | oloproof | Against | Ratio | Goal |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, stand_in() as url:
        os.environ["STAND_IN_URL"] = f"{url}v1"
        for work in works(Path(folder), str(Path(options.peer).absolute()), url):
            if options.only not in work.name:
                continue
            rounds = [(work.ours(), work.theirs and work.theirs()) for _ in range(options.repeats)]
            ours, theirs = (
                middle([*side]) if side[0] else None for side in zip(*rounds, strict=True)
            )
            cells, is_slow = [str(ours), "", "", ""], False
            if theirs and work.goal:
                ratio = ours.seconds / theirs.seconds
                is_slow = ratio > work.goal
                cells[1:] = f"{work.against}: {theirs}", f"{ratio:.3f}", f"≤ {work.goal}"
            print(f"| {work.name} | {' | '.join(cells)} |", flush=True)
            if is_slow or ours.megabytes > work.megabytes:
                missed.append(work.name)
    return verdict(missed)


if __name__ == "__main__":
    sys.exit(main())
