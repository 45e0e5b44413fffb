"""Pipes under trio. Its own streams take a turn of the scheduler more for each read and write."""

import math
import os
from collections.abc import AsyncIterator

import trio


async def write_all(descriptor: int, data: bytes) -> None:
    """`descriptor` must not block."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            await trio.lowlevel.wait_writable(descriptor)


def write_some(descriptor: int, unsent: bytearray) -> None:
    """Write what fits without waiting, and remove it from `unsent`. A broken pipe takes all."""
    try:
        del unsent[: os.write(descriptor, unsent)]
    except BlockingIOError:
        pass
    except BrokenPipeError:
        unsent.clear()


async def read_some(descriptor: int) -> bytes:
    """Empty at the end."""
    await trio.lowlevel.wait_readable(descriptor)
    return os.read(descriptor, 65536)


async def read_lines(descriptor: int, longest: float = math.inf) -> AsyncIterator[bytes]:
    """Runs of whole lines as they arrive, and at the end whatever is left. It closes the pipe."""
    buffer = bytearray()
    try:
        while data := await read_some(descriptor):
            buffer += data
            if b"\n" in data or len(buffer) > longest:
                end = buffer.rfind(b"\n") + 1 or len(buffer)
                yield bytes(buffer[:end])
                del buffer[:end]
    finally:
        close_pipe(descriptor)
    if buffer:
        yield bytes(buffer)


def close_pipe(descriptor: int) -> None:
    """Close a pipe, and wake any task that waits on it."""
    trio.lowlevel.notify_closing(descriptor)
    os.close(descriptor)
