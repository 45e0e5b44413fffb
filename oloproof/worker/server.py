"""One process of a server that oloproof starts, on a free port."""

import logging
import os
import socket
import subprocess
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urljoin

import trio

from oloproof.config.document import Section
from oloproof.config.settings import StartSettings
from oloproof.config.workspace import Workspace
from oloproof.core.posix import describe_exit
from oloproof.core.values import ABSENT
from oloproof.providers.transport import Request, Transport
from oloproof.worker.interpreter import child_environ
from oloproof.worker.pipes import read_lines
from oloproof.worker.runtime import Runtime

_POLL_SECONDS = 0.03
_STOP_SECONDS = 2
_PROBE_SECONDS = 5
_LAST_LINES = 12

log = logging.getLogger(__name__)


class Launch(NamedTuple):
    """How to start a server."""

    section: Section  # The `start` block.
    command: list[str]
    address: Callable[[int], str]  # The system's URL, given the port.
    seconds: float  # How long it may take to be ready.


class Server:
    """A server process that has been started."""

    def __init__(
        self, launch: Launch, workspace: Workspace, runtime: Runtime, variables: dict[str, str]
    ) -> None:
        self._launch = launch
        self._secrets = workspace.secrets
        self._groups = runtime.groups
        self._silent = trio.Event()
        self._is_stopped = False
        self.last_words = ""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        command = [word.replace("${PORT}", str(self.port)) for word in launch.command]
        prints, their_prints = os.pipe()
        try:
            self._process = runtime.groups.start(
                command,
                marked=True,
                cwd=workspace.root,
                env=child_environ(workspace) | variables | {"PORT": str(self.port)},
                stdin=subprocess.DEVNULL,
                stdout=their_prints,
                stderr=their_prints,
            )
        except (OSError, ValueError):
            os.close(prints)
            hint = "Give the program and each argument as an item of their own; there is no shell."
            raise launch.section.error(
                "command", f"there is no program '{command[0]}' to run", hint
            ) from None
        finally:
            os.close(their_prints)
        runtime.nursery.start_soon(self._listen, prints)

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    async def wait_until_ready(self, transport: Transport) -> None:
        """Until its `ready` path gives a status below 500. With no path, any status will do."""
        ready = StartSettings(self._launch.section).ready
        url = urljoin(self._launch.address(self.port), f"/{(ready or '').lstrip('/')}")
        with trio.move_on_after(self._launch.seconds):
            while self.status is None:
                outcome = await transport.send(Request("GET", url, {}, ABSENT, _PROBE_SECONDS))
                status = 200 if outcome.failure is None else outcome.value
                if status and (status < 500 or not ready):
                    return
                await trio.sleep(_POLL_SECONDS)
        trouble = f"did not answer in {self._launch.seconds:g} s"
        if self.status is not None:
            trouble = f"{describe_exit(self.status)} before it answered"
        await self.stop()
        advice = "It must stay in the foreground, and listen on the port in $PORT."
        said = self.last_words.strip().splitlines()[-_LAST_LINES:]
        raise self._launch.section.error(
            "command", f"the server {trouble}", "\n    ".join([*said, advice])
        )

    async def stop(self) -> None:
        """Ask it to end first, so that it can stop a container or a child in another group."""
        if self._is_stopped:
            return
        self._is_stopped = True
        with trio.move_on_after(_STOP_SECONDS, shield=True):
            self._groups.ask_to_end(self._process)
            while self.status is None:
                await trio.sleep(_POLL_SECONDS)
        self._groups.kill(self._process)
        with trio.move_on_after(0.5, shield=True):
            await self._silent.wait()

    async def _listen(self, descriptor: int) -> None:
        async for lines in read_lines(descriptor, 1 << 20):
            text = self._secrets.mask(lines.decode(errors="replace"))
            self.last_words = (self.last_words + text)[-4000:]
            log.info("server on port %d: %s", self.port, text.rstrip())
        self._silent.set()
