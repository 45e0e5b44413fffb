"""A real Dask scheduler and its workers, each a process on loopback in a folder of its own."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.project import INHERITED, wait_until

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
WORKERS_KEY = "a-key-that-only-workers-have"


class Cluster:
    def __init__(self, folder, workers=2, env=(), scheduler=()):
        self.folder, self.processes = Path(folder), []
        self.log = self.folder / "calls.log"
        self.env = INHERITED | {"CALL_LOG": str(self.log), "API_KEY": WORKERS_KEY} | dict(env)
        record = self.folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", "scheduler", "--port", "0", "--scheduler-file", record, *scheduler
        )
        wait_until(lambda: record.exists() and record.read_text().endswith("}"))
        self.address = json.loads(record.read_text())["address"]
        self.workers = [
            self._start(f"worker{n}", "worker", self.address, "--nthreads", "4", "--no-nanny")
            for n in range(workers)
        ]
        for log in (self.folder / f"worker{n}/log" for n in range(workers)):
            wait_until(lambda log=log: "Registered to" in log.read_text())

    def adopt(self, project):
        """So that the project counts the workers' calls too."""
        self.log.write_text("")
        project.log, project.env["CALL_LOG"] = self.log, str(self.log)
        return "--cluster", self.address

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, name, *arguments):
        (home := self.folder / name).mkdir(parents=True)
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=home,
                env=self.env | {"DASK_TEMPORARY_DIRECTORY": str(home)},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process
