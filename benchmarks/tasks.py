"""The systems that are timed."""

import asyncio
import os


async def instant(given: str) -> str:
    return given


async def slow(given: str) -> str:
    await asyncio.sleep(0.1)
    return given


def busy(given: str) -> str:
    """A fixed amount of arithmetic, which holds the interpreter's lock."""
    sum(n * n for n in range(1_000_000))
    return given


async def bulky(given: str) -> str:
    return given + os.urandom(50_000).hex()
