"""One run of a program, with a real time limit."""

import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from time import perf_counter
from typing import IO, TYPE_CHECKING, NamedTuple

import trio

from oloproof.config.workspace import Workspace
from oloproof.core.calls import Replay, ReplayPolicy
from oloproof.core.posix import never_block
from oloproof.errors import first_of
from oloproof.worker.calls.tape import CURRENT_TAPE
from oloproof.worker.interpreter import child_environ
from oloproof.worker.pipes import read_some, write_all
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.worker.calls.loopback import Loopback

MAX_OUTPUT_BYTES = 32_000_000
_STDERR_BYTES = 20_000


class Ran(NamedTuple):
    """What one run of a program gave."""

    status: int | None  # None if it was stopped.
    stdout: str
    stderr: str  # The end of it.
    overflowed: bool
    latency_ms: float


async def run_program(
    command: list[str],
    given: bytes,
    seconds: float,
    workspace: Workspace,
    runtime: Runtime,
    loopback: "Loopback | None",
    wants_stdout: bool = True,
) -> Ran:
    """Run a program.

    With a `loopback`, its model calls are observed.

    Unless it `wants_stdout`, all that the program prints counts as its stderr.
    """
    run = partial(_run, command, given, seconds, workspace, runtime, wants_stdout)
    if loopback is None:
        return await run(child_environ(workspace))
    from oloproof.worker.calls.turns import Turn

    turn = Turn(CURRENT_TAPE.get(runtime.outside))
    try:
        async with loopback.serving(lambda: turn) as variables:
            ran = await run(child_environ(workspace) | variables, turn.note_output)
    except ExceptionGroup as group:
        raise first_of(group) from None
    turn.conclude()
    return ran


@asynccontextmanager
async def open_loopback(
    replay: ReplayPolicy, workspace: Workspace
) -> "AsyncIterator[Loopback | None]":
    """None unless the program has opted in, since its variables must be changed."""
    if replay.mode != Replay.ALL:
        yield None
        return
    from oloproof.worker.calls.loopback import Loopback
    from oloproof.worker.calls.observer import Observer

    observer = Observer(replay, workspace.secrets)
    async with aclosing(Loopback(observer, workspace.environ)) as loopback:
        yield loopback


async def _run(
    command: list[str],
    given: bytes,
    seconds: float,
    workspace: Workspace,
    runtime: Runtime,
    wants_stdout: bool,
    environ: dict[str, str],
    on_output: Callable[[], None] = lambda: None,
) -> Ran:
    stdout, stderr, closed = bytearray(), bytearray(), trio.Event()
    started, pipe = perf_counter(), subprocess.PIPE
    process = runtime.groups.start(
        command, cwd=workspace.root, env=environ, stdin=pipe, stdout=pipe, stderr=pipe
    )

    assert process.stdin and process.stdout and process.stderr

    async def feed(pipe: IO[bytes]) -> None:
        with pipe, suppress(BrokenPipeError):
            never_block(pipe.fileno())
            await write_all(pipe.fileno(), given)

    async def gather(pipe: IO[bytes], buffer: bytearray) -> None:
        with pipe:
            while data := await read_some(pipe.fileno()):
                buffer.extend(data)
                if buffer is stdout:
                    on_output()
                del stderr[:-_STDERR_BYTES]
                if len(stdout) > MAX_OUTPUT_BYTES:
                    limit.cancel()
                    break
        closed.set()

    async with trio.open_nursery() as nursery:
        try:
            nursery.start_soon(feed, process.stdin)
            nursery.start_soon(gather, process.stdout, stdout if wants_stdout else stderr)
            nursery.start_soon(gather, process.stderr, stderr)
            with trio.move_on_after(seconds) as limit:
                pause = 0.001
                while process.poll() is None:
                    # Its pipes close as it exits, unless something that it started holds them.
                    if closed.is_set():
                        await trio.sleep(pause := min(pause * 1.5, 0.05))
                    else:
                        with trio.move_on_after(0.05):
                            await closed.wait()
        finally:
            status, latency_ms = process.returncode, (perf_counter() - started) * 1000
            runtime.groups.kill(process)
        nursery.cancel_scope.deadline = trio.current_time() + 5
    return Ran(
        status,
        stdout.decode("utf-8-sig", errors="replace"),
        stderr.decode(errors="replace"),
        len(stdout) > MAX_OUTPUT_BYTES,
        round(latency_ms, 3),
    )
