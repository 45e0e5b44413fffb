"""One Dask worker against two, and a cluster against none. See docs/performance.md."""

import logging
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from distributed import LocalCluster
from measure import Goals
from suite import Suite

PAIRS = 5
FEW = 100


@contextmanager
def warm_workers(count: int, folder: Path) -> Iterator[list[str]]:
    """Gives the options that reach them. An idle Dask process takes about 5% of a core, so only
    the cluster that is being timed is up."""
    with LocalCluster(
        n_workers=count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(folder),
        silence_logs=logging.CRITICAL,
    ) as cluster:
        options = ["--cluster", cluster.scheduler_address]
        Suite(folder, FEW, "instant").cold(*options)
        yield options


def seconds_on(workers: int, suite: Suite, folder: Path) -> float:
    with warm_workers(workers, folder) as options:
        return suite.cold(*options).seconds


def overhead(suite: Suite, folder: Path) -> float:
    return median(seconds_on(2, suite, folder) - suite.cold().seconds for _ in range(PAIRS))


def main() -> int:
    goals = Goals("A cluster")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        busy = Suite(folder, 400, "busy")
        timed = [(seconds_on(1, busy, folder), seconds_on(2, busy, folder)) for _ in range(PAIRS)]
        ratios = [alone / shared for alone, shared in timed]
        ratio, (alone, shared) = median(ratios), map(median, zip(*timed, strict=True))
        measured = (
            f"{ratio:.2f} × as fast (from {min(ratios):.2f} to {max(ratios):.2f}): "
            f"{alone:.1f} s and {shared:.1f} s"
        )
        goals.row(
            "400 CPU-bound cases, on two workers and not one", measured, "≥ 1.6", ratio >= 1.6
        )

        start = overhead(Suite(folder, FEW, "instant"), folder)
        goals.row("Overhead for each build", f"{start:.2f} s")
        for words, suite in (
            ("in full batches", Suite(folder, 20_000, "instant")),
            ("sent one by one", Suite(folder, 600, "instant", budget={"model_calls": 10**9})),
        ):
            each = (overhead(suite, folder) - start) / (suite.cases - FEW)
            goals.row(f"Overhead for each case, {words}", f"{1000 * each:.2f} ms")
    return goals.verdict()


if __name__ == "__main__":
    sys.exit(main())
