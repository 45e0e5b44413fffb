"""Work on the project's evidence. Each job has a process, so that the gateway never waits on it."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any
from uuid import uuid4

import trio

from oloproof.core.canonical import compact
from oloproof.core.posix import ProcessGroups
from oloproof.serve.background import Background
from oloproof.serve.messages import Refusal, invalid
from oloproof.worker.pipes import read_lines

_BUILDS_KEPT = 50
_READERS = 2
_ENDED = "Its process ended early. All that finished is kept; start it again to go on."


class Build:
    """An offline experiment, from its start until it has an id of its own."""

    def __init__(self) -> None:
        self.id = str(uuid4())
        self.process: subprocess.Popen[bytes] | None = None
        self.accepted = trio.Event()
        self.state: dict[str, Any] = {
            "status": "building",
            **dict.fromkeys(("done", "total", "cached", "errors"), 0),
            **dict.fromkeys(("message", "experiment_id")),
        }

    @property
    def running(self) -> bool:
        return bool(self.state["status"] == "building")

    def cancel(self) -> bool:
        if not self.running or self.process is None:
            return False
        self.process.send_signal(signal.SIGINT)
        return True

    def document(self) -> dict[str, Any]:
        return {"id": self.id} | self.state


class Offline:
    """Starts and tracks the processes that build experiments and render reports."""

    def __init__(self, config: Path, groups: ProcessGroups, background: Background) -> None:
        self._config = config
        self._groups = groups
        self._background = background
        self._readers = trio.CapacityLimiter(_READERS)
        self.builds: dict[str, Build] = {}

    async def read(
        self, job: str, argument: Any = None, config: Path | None = None
    ) -> dict[str, Any]:
        async with self._readers:
            said = [each async for each in self._run(job, argument, Build(), config)]
        if not said or "error" in said[-1]:
            raise invalid(said[-1]["error"] if said else "Reading the project failed. Try again.")
        return said[-1]

    async def start(self, options: dict[str, Any]) -> Build:
        """Returns once the build has been planned, so that a mistake is the request's answer."""
        if any(build.running for build in self.builds.values()):
            raise Refusal(400, "already_building", "One is building. Wait for it, or cancel it.")
        build = Build()
        self.builds = dict([*self.builds.items(), (build.id, build)][-_BUILDS_KEPT:])
        self._background.start(self._follow, build, options)
        await build.accepted.wait()
        if build.state["status"] == "failed":
            del self.builds[build.id]
            raise invalid(build.state["message"])
        return build

    def named(self, build_id: str) -> Build:
        if build_id not in self.builds:
            raise Refusal(404, "not_found", "No build since the server started has this id.")
        return self.builds[build_id]

    async def _follow(self, build: Build, options: dict[str, Any]) -> None:
        try:
            async for said in self._run("experiment", options, build):
                build.state |= (
                    {"status": "failed", "message": said["error"]} if "error" in said else said
                )
                build.accepted.set()
        except OSError as error:
            build.state |= {"status": "failed", "message": f"It could not start: {error.strerror}."}
        if build.running:
            build.state |= {"status": "failed", "message": _ENDED}
        build.accepted.set()

    async def _run(
        self, job: str, argument: Any, build: Build, config: Path | None = None
    ) -> AsyncIterator[dict[str, Any]]:
        command = [
            sys.executable,
            "-P",
            "-m",
            "oloproof.serve.child",
            str(config or self._config),
            job,
        ]
        reading, writing = os.pipe()
        try:
            process = build.process = self._groups.start(
                [*command, compact(argument)], stdin=subprocess.DEVNULL, stdout=writing
            )
        finally:
            os.close(writing)
        try:
            async for lines in read_lines(reading):
                for line in lines.split(b"\n")[:-1]:
                    yield json.loads(line)
        finally:
            self._groups.kill(process)
