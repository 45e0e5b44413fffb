"""`--cluster local`. It runs as a process group of its own, which Ctrl-C does not reach."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import trio

from oloproof.cluster.link import ClusterError
from oloproof.core.posix import ProcessGroups


@asynccontextmanager
async def local_cluster(environ: dict[str, str], pools: tuple[int, ...]) -> AsyncIterator[str]:
    """Gives its address. The workers have the project's environment, .env included."""
    workers = min(os.cpu_count() or 1, pools[0])
    threads = -(-sum(pools) // workers)
    with (
        tempfile.TemporaryDirectory(prefix="oloproof-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as log,
        closing(ProcessGroups()) as groups,
    ):
        process = groups.start(
            [sys.executable, "-P", "-m", __name__, str(workers), str(threads), folder],
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
        )
        try:
            assert process.stdout is not None
            line = await trio.to_thread.run_sync(process.stdout.readline, abandon_on_cancel=True)
            if not line:
                log.seek(0)
                last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ClusterError(f"the local cluster did not start ({last}). Check Dask's config")
            yield line.decode().strip()
        finally:
            groups.kill(process)


def main(workers: str, threads: str, folder: str) -> None:
    from distributed import LocalCluster

    # Each process serves HTTP even with no dashboard, and on every interface unless it is told.
    loopback = "127.0.0.1:0"
    cluster = LocalCluster(
        n_workers=int(workers),
        threads_per_worker=int(threads),
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=loopback,
        scheduler_kwargs={"dashboard_address": loopback},
        local_directory=folder,
        memory_limit=0,
    )
    print(cluster.scheduler_address, flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
