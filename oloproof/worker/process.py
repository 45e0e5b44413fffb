"""One worker process, as the parent sees it."""

import math
from typing import Any

import trio
from outcome import Value

from oloproof.config.workspace import Workspace
from oloproof.core.calls import ReplayPolicy
from oloproof.core.posix import never_block
from oloproof.core.records import Prefix, Read
from oloproof.store.database import token
from oloproof.worker.calls.backlog import Backlog
from oloproof.worker.calls.observer import Observer
from oloproof.worker.calls.switchboard import Switchboard
from oloproof.worker.calls.tape import Tape
from oloproof.worker.inbox import Inbox
from oloproof.worker.interpreter import probe
from oloproof.worker.launch import Child
from oloproof.worker.pipes import close_pipe, read_lines, read_some, write_some
from oloproof.worker.runtime import Runtime

Reply = dict[str, Any]

_LONGEST_PRINT = 1 << 20


class Process:
    """A running worker.

    `last_words` are what it printed last, and `status` is set once it has ended.
    """

    def __init__(
        self, child: Child, workspace: Workspace, runtime: Runtime, replay: ReplayPolicy
    ) -> None:
        self._runtime = runtime
        self._secrets = workspace.secrets
        self._waiting: dict[int, tuple[trio.lowlevel.Task, float]] = {}
        self._alarm = trio.CancelScope()
        self._soonest = math.inf
        self._unanswered: dict[int, Tape | None] = {}
        self._early: dict[int, Reply] = {}  # A call may end while its simulated user is thinking.
        self._next_id = 0
        self._outbox = bytearray()
        self._unsent = 0  # Requests since the last write.
        self._posted = trio.lowlevel.ParkingLot()
        self._closing = False
        self._ended = trio.Event()
        self._silent = trio.Event()
        self.status: int | None = None
        self.last_words = ""
        self.callers = 0
        self.suspects = 0  # Calls that were in flight when it ended, and wait to be tried alone.
        self.blamed = False  # One of those calls has been given its crash.
        version = Read("python", "version", probe(workspace).version)
        self.prefix = runtime.record(Prefix(token(), 0), [version])

        self.child, self._requests = child, child.requests
        never_block(self._requests)
        observer = Observer(replay, workspace.secrets)
        self._backlog = runtime.backlog or Backlog(is_allowed=False)
        self._switchboard = Switchboard(observer, runtime, self._backlog, child.rulings)
        runtime.nursery.start_soon(self._keep_time)
        runtime.nursery.start_soon(self._write)
        runtime.nursery.start_soon(self._read, child.replies)
        runtime.nursery.start_soon(self._relay, child.prints)

    @property
    def unanswered(self) -> int:
        """Calls that may still be running in it, those that timed out included."""
        return len(self._unanswered)

    async def ask(
        self, fields: str, seconds: float, tape: Tape | None = None, request_id: int | None = None
    ) -> Reply | None:
        """Send a request, and wait for its reply.

        `fields` is the inside of a JSON object. None if the time or the process ended first.

        A call of the user's function has a `tape`, and nothing else does.
        """
        if self.status is not None:
            return None
        if request_id is None:
            request_id, self._next_id = self._next_id, self._next_id + 1
        elif request_id not in self._unanswered:
            return self._early.pop(request_id, None)
        if tape is not None:
            self._unanswered[request_id] = tape
        self._post(f'{{"id":{request_id},{fields}}}\n')
        deadline = trio.current_time() + seconds
        self._waiting[request_id] = (trio.lowlevel.current_task(), deadline)
        if deadline < self._soonest:
            self._alarm.deadline = self._soonest = deadline

        def abort(raise_cancel: object) -> trio.lowlevel.Abort:
            del self._waiting[request_id]
            return trio.lowlevel.Abort.SUCCEEDED

        reply: Reply | None = await trio.lowlevel.wait_task_rescheduled(abort)
        return reply

    async def finish(self, seconds: float) -> None:
        """Let it exit in its own way for a moment, so that it can flush what it was writing."""
        self._closing = True
        self._posted.unpark()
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
            self._close(self.child.groups.kill(self.child.process))

    def release(self) -> None:
        """Tell it to exit, and do not wait. The caller must see that it ends."""
        self._close(0)

    def _close(self, status: int) -> None:
        self.status = status
        self._closing = True
        self._posted.unpark()
        self._ended.set()
        self._alarm.cancel()
        self._switchboard.close()
        for request_id in [*self._waiting]:
            self._wake(request_id, None)

    def _wake(self, request_id: int, reply: Reply | None) -> None:
        self._backlog.catch_up()
        if waiter := self._waiting.pop(request_id, None):
            trio.lowlevel.reschedule(waiter[0], Value(reply))

    async def _keep_time(self) -> None:
        """One alarm for all its calls: a cancel scope for each would cost as much as the call."""
        while self.status is None:
            with self._alarm:
                await trio.sleep_forever()
            now = trio.current_time()
            for request_id in [n for n, (_, due) in self._waiting.items() if due <= now]:
                if request_id in self._unanswered:
                    self._unanswered[request_id] = None  # Its later calls belong to no attempt.
                self._wake(request_id, None)
            self._soonest = min((due for _, due in self._waiting.values()), default=math.inf)
            self._alarm = trio.CancelScope(deadline=self._soonest)

    def _post(self, line: str) -> None:
        """Queue a request.

        Requests share a write, which is flushed once half of the callers have queued.
        """
        if not self._outbox:
            self._posted.unpark()
        self._outbox += line.encode()
        self._unsent += 1
        if 2 * self._unsent >= self.callers and not self._closing:
            self._send_some()

    def _send_some(self) -> None:
        self._unsent = 0
        write_some(self._requests, self._outbox)

    async def _write(self) -> None:
        try:
            while self._outbox or not self._closing:
                if not self._outbox:
                    await self._posted.park()
                    continue
                self._send_some()
                if self._outbox:
                    await trio.lowlevel.wait_writable(self._requests)
        finally:
            self._closing = True
            close_pipe(self._requests)

    async def _read(self, descriptor: int) -> None:
        inbox = Inbox()
        try:
            while data := await read_some(descriptor):
                for reply in inbox.feed(data):
                    self._receive(reply)
        finally:
            close_pipe(descriptor)
            self.kill()

    def _receive(self, reply: Reply) -> None:
        if "reads" in reply:
            self.prefix = self._runtime.record(self.prefix, [Read(*r) for r in reply["reads"]])
        if reply["id"] is None:
            return  # A spare worker has sent only its reads.
        if "call" in reply:
            _, deadline = self._waiting.get(reply["id"], (None, math.inf))
            self._switchboard.hear(reply, self._unanswered.get(reply["id"]), deadline)
            return
        reply["prefix"] = self.prefix
        if "ask" not in reply:
            self._unanswered.pop(reply["id"], None)
            if reply["id"] not in self._waiting:
                self._early[reply["id"]] = reply
        self._wake(reply["id"], reply)

    async def _relay(self, descriptor: int) -> None:
        async for lines in read_lines(descriptor, _LONGEST_PRINT):
            text = self._secrets.mask(lines.decode(errors="replace"))
            self.last_words = (self.last_words + text)[-4000:]
            self._runtime.printed(text.removesuffix("\n"))
        self._silent.set()
