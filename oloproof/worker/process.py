"""One worker process, as the parent sees it."""

import json
import os
import subprocess
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from oloproof.config.workspace import Workspace
from oloproof.core.canonical import compact
from oloproof.core.records import Prefix, Read
from oloproof.store.database import token
from oloproof.worker.interpreter import probe
from oloproof.worker.runtime import Runtime

Reply = dict[str, Any]

_START = str(Path(__file__).parent / "child" / "start.py")
_LONGEST_PRINT = 1 << 20


class Process:
    """`last_words` are what it printed last, and `status` is set once it has ended."""

    def __init__(self, workspace: Workspace, runtime: Runtime) -> None:
        self._runtime = runtime
        self._secrets = workspace.secrets
        self._waiting: dict[int, trio.Event] = {}
        self._replies: dict[int, Reply] = {}
        self._unanswered: set[int] = set()
        self._next_id = 0
        self._outbox: list[str] = []
        self._posted = trio.Event()
        self._closing = False
        self._ended = trio.Event()
        self._silent = trio.Event()
        self.status: int | None = None
        self.last_words = ""
        version = Read("python", "version", probe(workspace).version)
        self.prefix = runtime.record(Prefix(token(), 0), [version])

        requests, self._requests = os.pipe()
        (replies, their_replies), (prints, their_prints) = os.pipe(), os.pipe()
        self._process = runtime.groups.start(
            [workspace.python, "-u", _START, str(requests), str(their_replies)],
            cwd=workspace.root,
            env=workspace.environ,
            stdin=subprocess.DEVNULL,
            stdout=their_prints,
            stderr=their_prints,
            pass_fds=(requests, their_replies),
        )
        for descriptor in (requests, their_replies, their_prints):
            os.close(descriptor)
        runtime.nursery.start_soon(self._write)
        runtime.nursery.start_soon(self._read, replies)
        runtime.nursery.start_soon(self._relay, prints)

    @property
    def unanswered(self) -> int:
        """Calls that may still be running in it, those that timed out included."""
        return len(self._unanswered)

    async def ask(self, request: dict[str, Any], seconds: float) -> Reply | None:
        """The reply; or None, if the time ran out or the process ended first."""
        if self.status is not None:
            return None
        request_id, self._next_id = self._next_id, self._next_id + 1
        answered = self._waiting[request_id] = trio.Event()
        if "argument" in request:
            self._unanswered.add(request_id)
        self._outbox.append(compact({"id": request_id, **request}))
        self._posted.set()
        try:
            with trio.move_on_after(seconds):
                await answered.wait()
        finally:
            del self._waiting[request_id]
        return self._replies.pop(request_id, None)

    async def finish(self, seconds: float) -> None:
        """Let it exit in its own way for a moment, so that it can flush what it was writing."""
        self._closing = True
        self._posted.set()
        with trio.move_on_after(seconds):
            await self._ended.wait()
        self.kill()
        await self.quiet()

    async def quiet(self) -> None:
        """Wait for its last prints. Something that it started may hold the pipe for ever."""
        with trio.move_on_after(0.5):
            await self._silent.wait()

    def kill(self) -> None:
        if self.status is None:
            self.status = self._runtime.groups.kill(self._process)
            self._closing = True
            for event in (self._posted, self._ended, *self._waiting.values()):
                event.set()

    async def _write(self) -> None:
        async with trio.lowlevel.FdStream(self._requests) as stream:
            with suppress(trio.BrokenResourceError):
                while not self._closing:
                    await self._posted.wait()
                    self._posted = trio.Event()
                    lines, self._outbox = self._outbox, []
                    await stream.send_all("\n".join([*lines, ""]).encode())

    async def _read(self, descriptor: int) -> None:
        try:
            async for lines in _lines(descriptor):
                for line in lines.split(b"\n")[:-1]:
                    self._receive(json.loads(line))
        finally:
            self.kill()

    def _receive(self, reply: Reply) -> None:
        if "reads" in reply:
            self.prefix = self._runtime.record(self.prefix, [Read(*r) for r in reply["reads"]])
        self._unanswered.discard(reply["id"])
        if (answered := self._waiting.get(reply["id"])) is not None:
            self._replies[reply["id"]] = reply | {"prefix": self.prefix}
            answered.set()

    async def _relay(self, descriptor: int) -> None:
        async for lines in _lines(descriptor, _LONGEST_PRINT):
            text = self._secrets.mask(lines.decode(errors="replace"))
            self.last_words = (self.last_words + text)[-4000:]
            self._runtime.printed(text.removesuffix("\n"))
        self._silent.set()


async def _lines(descriptor: int, longest: float = float("inf")) -> AsyncIterator[bytes]:
    """Runs of whole lines as they arrive, and at the end whatever is left."""
    buffer = bytearray()
    async with trio.lowlevel.FdStream(descriptor) as stream:
        async for data in stream:
            buffer += data
            if b"\n" in data or len(buffer) > longest:
                end = buffer.rfind(b"\n") + 1 or len(buffer)
                yield bytes(buffer[:end])
                del buffer[:end]
    if buffer:
        yield bytes(buffer)
