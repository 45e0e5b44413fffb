"""Times oloproof and pydantic-evals in turn, as whole processes. See docs/performance.md."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measure import OLOPROOF, Sample, measure, stand_in, verdict

HERE = Path(__file__).parent.resolve()
MOST_MEGABYTES = 300


class Work(NamedTuple):
    name: str
    ours: Callable[[], Sample]
    theirs: Callable[[], Sample] | None = None
    goal: float | None = None


class Suite:
    def __init__(self, folder: Path, peer: str, cases: int, system: str, concurrency: int) -> None:
        self.folder, self.cases, self.edits = Path(tempfile.mkdtemp(dir=folder)), cases, 0
        self.peer_command = [peer, "peer.py", system, str(concurrency)]
        http = system.startswith("http:")
        kind = (
            {"http": {"url": system, "version": "1"}} if http else {"callable": f"tasks:{system}"}
        )
        config = {
            "project": "bench",
            "dataset": "cases.jsonl",
            "system": {"name": "bench"} | kind,
            "concurrency": {"system": concurrency},
            "evaluators": [{"type": "exact_match", "criterion": "same"}],
        }
        (self.folder / "oloproof.yaml").write_text(json.dumps(config))
        (self.folder / "release.yaml").write_text("rules: [{id: floor, metric: same, min: 0.9}]")
        for name in ("tasks.py", "peer.py"):
            shutil.copy(HERE / name, self.folder)
        self._write_cases()

    def cold(self) -> Sample:
        shutil.rmtree(self.folder / ".oloproof", ignore_errors=True)
        return self._run(self.cases)

    def unchanged(self) -> Sample:
        return self._run(0)

    def edited(self) -> Sample:
        self.edits += 1
        self._write_cases()
        return self._run(1)

    def compared(self) -> Sample:
        """Against a second run in which one case in twenty is lost, with nothing memoised."""
        tasks = self.folder / "tasks.py"
        broken = 'return "" if given.endswith("0?") and given[-3] in "02468" else given'
        tasks.write_text((HERE / "tasks.py").read_text().replace("return given", broken))
        if not self.edits:
            self.edits = 1
            self._run(self.cases)
        shutil.rmtree(self.folder / ".oloproof/cache")
        sample = measure(
            [OLOPROOF, "compare", "latest", "latest~1"], self.folder, f"{self.cases} paired"
        )
        shutil.copy(HERE / "tasks.py", tasks)
        return sample

    def peer(self) -> Sample:
        return measure(self.peer_command, self.folder)

    def _run(self, calls: int) -> Sample:
        return measure(
            [OLOPROOF, "run"], self.folder, f"execution {self.cases - calls} hit/{calls} miss"
        )

    def _write_cases(self) -> None:
        with (self.folder / "cases.jsonl").open("w") as file:
            for n in range(self.cases):
                text = f"What is the answer to question {n}?" + "?" * self.edits * (n == 77)
                file.write(json.dumps({"id": f"case_{n}", "input": text, "expected": text}) + "\n")


def works(folder: Path, peer: str, url: str) -> Iterator[Work]:
    small, single = (Suite(folder, peer, 120, "slow", concurrency) for concurrency in (16, 1))
    medium, large = (Suite(folder, peer, cases, "instant", 8) for cases in (10_000, 100_000))
    http = Suite(folder, peer, 2000, url, 64)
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
