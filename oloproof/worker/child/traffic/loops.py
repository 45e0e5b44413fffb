"""The application's event loop, found without importing asyncio."""

from __future__ import annotations

import sys
import time
from typing import Any


async def pause(seconds: float) -> None:
    """Under trio, or another loop that is not asyncio's, it blocks."""
    if running_loop():
        await sys.modules["asyncio"].sleep(seconds)
    else:
        time.sleep(seconds)


def running_loop() -> Any:
    asyncio = sys.modules.get("asyncio")
    return asyncio and asyncio._get_running_loop()
