"""One Dask worker against two, and a cluster against none. See docs/performance.md."""

import logging
import sys
import tempfile
from pathlib import Path
from statistics import median

from distributed import LocalCluster
from measure import Goals
from suite import Suite

PAIRS = 5


def cluster(workers: int, folder: str) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
        silence_logs=logging.CRITICAL,
    )


def pairs(suite: Suite, first: list[str], second: list[str]) -> list[tuple[float, float]]:
    return [(suite.cold(*first).seconds, suite.cold(*second).seconds) for _ in range(PAIRS)]


def main() -> int:
    goals = Goals("A cluster")
    with tempfile.TemporaryDirectory() as name, cluster(1, name) as one, cluster(2, name) as two:
        folder = Path(name)
        on_one, on_two = (["--cluster", each.scheduler_address] for each in (one, two))
        few = Suite(folder, 100, "instant")
        few.cold(*on_one)
        start = median(there - here for here, there in pairs(few, [], on_two))

        timed = pairs(Suite(folder, 400, "busy"), on_one, on_two)
        ratio, (alone, shared) = (
            median(a / b for a, b in timed),
            map(median, zip(*timed, strict=True)),
        )
        measured = f"{ratio:.2f} × as fast: {alone:.1f} s and {shared:.1f} s"
        goals.row(
            "400 CPU-bound cases, on two workers and not one", measured, "≥ 1.6", ratio >= 1.6
        )

        goals.row("Overhead for each build", f"{start:.2f} s")
        for words, suite in (
            ("in full batches", Suite(folder, 20_000, "instant")),
            ("sent one by one", Suite(folder, 600, "instant", budget={"model_calls": 10**9})),
        ):
            extra = median(there - here - start for here, there in pairs(suite, [], on_two))
            goals.row(
                f"Overhead for each case, {words}", f"{1000 * extra / (suite.cases - 100):.2f} ms"
            )
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
