"""The systems that both tools run."""

import asyncio


async def instant(given: str) -> str:
    return given


async def slow(given: str) -> str:
    await asyncio.sleep(0.1)
    return given
