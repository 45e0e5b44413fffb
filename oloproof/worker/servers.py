"""The processes of a started server. While model calls are observed, each case has its own."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar

import trio

from oloproof.config.workspace import Workspace
from oloproof.core.calls import ReplayPolicy
from oloproof.core.posix import describe_exit
from oloproof.core.records import Failure, Outcome, Prefix, Read
from oloproof.errors import ConfigError
from oloproof.providers.transport import Transport, open_transport
from oloproof.store.database import token
from oloproof.worker.calls.loopback import Loopback
from oloproof.worker.calls.tape import CURRENT_TAPE
from oloproof.worker.calls.turns import Turn
from oloproof.worker.child.outages import is_outage_exit
from oloproof.worker.program import open_loopback
from oloproof.worker.runtime import Runtime
from oloproof.worker.server import Launch, Server

_EXIT_SECONDS = 0.2  # For a server that has dropped a connection to be seen to have ended.
_QUIET_SECONDS = 0.25  # For a background task to make the calls that follow a reply.
_LONGEST_AFTERMATH = 30
_OWN_FAULT = "If a service that it needs was down, have it answer 503, and it is tried again."
_LAST_WORDS = "`oloproof inspect` shows what it printed last."


class Slot:
    """A place for one server, which is started again if it has ended."""

    def __init__(self, servers: "Servers") -> None:
        self._servers = servers
        self.variables: dict[str, str] = {}  # They send its model calls to a loopback address.
        self._starting = trio.Lock()
        self.server: Server | None = None
        self.deaths = 0  # The attempts that ended with the server's death.
        self.turn = Turn(servers.runtime.outside, at_start=True)

    async def running(self) -> Server:
        async with self._starting:
            if self.server is None or self.server.status is not None:
                await self.stop()
                servers = self._servers
                self.turn = Turn(servers.runtime.outside, at_start=True)
                self.server = Server(
                    servers.launch, servers.workspace, servers.runtime, self.variables
                )
                await self.server.wait_until_ready(servers.transport)
            return self.server

    async def stop(self) -> None:
        if self.server is not None:
            await self.server.stop()

    async def settle(self) -> None:
        """Keep a case's turn until the model calls that follow its reply are over."""
        with trio.move_on_after(_LONGEST_AFTERMATH) as limit:
            await self.turn.quiet(_QUIET_SECONDS)
        if limit.cancelled_caught:
            await self.stop()

    def attempts(
        self, send: Callable[[int], Awaitable[Outcome]]
    ) -> Callable[[], Awaitable[Outcome]]:
        """Each call of the result is one attempt at a request, which `send` makes to a port."""
        start = (tape := CURRENT_TAPE.get()).position

        async def attempt() -> Outcome:
            try:
                server = await self.running()
            except ConfigError as error:
                [problem] = error.problems
                return Outcome(failure=Failure(problem.message, problem.hint, fatal=True))
            if tape.position > start:
                tape.rewind(start)
            self.turn = turn = Turn(tape)
            outcome = await send(server.port)
            turn.note_output()
            turn.conclude()
            return await self._explained(outcome, server)

        return attempt

    async def _explained(self, outcome: Outcome, server: Server) -> Outcome:
        """The server is the system's own code, so its 500 or its death is a crash."""
        if (failure := outcome.failure) is None:
            await trio.sleep(_EXIT_SECONDS / 10)  # A reply may end only because its server did.
            return (server.status and self._died(outcome, server.status, server)) or outcome
        if outcome.value == 500 and not failure.fatal:
            said = f"{failure.detail}\n{server.last_words}"
            return outcome._replace(
                failure=Failure(failure.cause, said, _OWN_FAULT, group=failure.group)
            )
        if failure.timed_out and self.variables:
            await server.stop()  # Its next model calls would be taken for another attempt's.
        elif failure.down and outcome.value is None and not failure.timed_out:
            await trio.sleep(_EXIT_SECONDS)
            if (status := server.status) is not None and not is_outage_exit(status):
                return self._died(outcome, status, server)
            if status is None:
                cause = "the server closed the connection before its reply was whole"
                return outcome._replace(failure=Failure(cause, server.last_words, _LAST_WORDS))
        return outcome

    def _died(self, outcome: Outcome, status: int, server: Server) -> Outcome:
        self.deaths += 1
        cause, is_outage = f"the server {describe_exit(status)}", is_outage_exit(status)
        failure = Failure(cause, server.last_words, _LAST_WORDS, transient=is_outage)
        return outcome._replace(failure=failure)


LENT: ContextVar[Slot] = ContextVar("server")
"""The slot of the case that this task is building."""


class Servers:
    """Starts a system's servers, and lends one to each case."""

    def __init__(
        self,
        launch: Launch,
        workspace: Workspace,
        runtime: Runtime,
        transport: Transport,
        loopback: Loopback | None,
    ) -> None:
        self.launch = launch
        self.workspace = workspace
        self.runtime = runtime
        self.transport = transport
        self._loopback = loopback
        self._idle: list[Slot] = []
        self._closed = trio.Event()
        self._alone = trio.Lock()
        self._spare = Slot(self)  # For the cases that are tried again alone.
        self._slots = [self._spare]
        # Its log says only that it is a program. What it may have read is assumed from that.
        program = Read("program", launch.section["command"][0], "")
        self._prefix = runtime.record(Prefix(token(), 0), [program])

    async def start(self) -> None:
        """The first one starts now, so that a mistake is found before any case."""
        self._idle.append(await self._new_slot())
        await self._idle[0].running()

    async def lend(self, work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        outcome = await (self._share(work) if self._loopback is None else self._own(work))
        return outcome._replace(prefix=self._prefix)

    async def _own(self, work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        LENT.set(slot := self._idle.pop() if self._idle else await self._new_slot())
        try:
            outcome = await work()
            await slot.settle()
            return outcome._replace(server=id(slot))
        finally:
            slot.turn = Turn(self.runtime.outside)
            self._idle.append(slot)

    async def _share(self, work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Cases that died together run again alone. If none then dies, the crash stands for all."""
        LENT.set(slot := self._idle[0])
        deaths, outcome = slot.deaths, await work()
        if outcome.failure is None or slot.deaths == deaths:
            return outcome
        await trio.sleep(_EXIT_SECONDS)
        if slot.deaths == deaths + 1:
            return outcome
        LENT.set(self._spare)
        deaths_alone = self._spare.deaths
        async with self._alone:
            again = await work()
        async with self._alone:  # The lock is fair, so by now the others have had their turns.
            return again if self._spare.deaths > deaths_alone else outcome

    async def close(self) -> None:
        with trio.CancelScope(shield=True):
            async with trio.open_nursery() as stopping:
                for slot in self._slots:
                    stopping.start_soon(slot.stop)
        self._closed.set()

    async def _new_slot(self) -> Slot:
        self._slots.append(slot := Slot(self))
        if self._loopback is not None:
            slot.variables = await self.runtime.nursery.start(self._observe, self._loopback, slot)
        return slot

    async def _observe(
        self, loopback: Loopback, slot: Slot, task_status: trio.TaskStatus[dict[str, str]]
    ) -> None:
        async with loopback.serving(lambda: slot.turn) as variables:
            task_status.started(variables)
            await self._closed.wait()


@asynccontextmanager
async def open_servers(
    launch: Launch, replay: ReplayPolicy, workspace: Workspace, runtime: Runtime
) -> AsyncIterator[Servers]:
    async with (
        open_loopback(replay, workspace) as loopback,
        open_transport("server", {}) as transport,
    ):
        servers = Servers(launch, workspace, runtime, transport, loopback)
        try:
            await servers.start()
            yield servers
        finally:
            await servers.close()
