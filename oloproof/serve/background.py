"""Work that no request waits for. A fault in it is reported, and never ends the server."""

import sys
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import trio

from oloproof.core.secrets import Secrets


class Background:
    """Runs tasks in the background."""

    def __init__(self, nursery: trio.Nursery, secrets: Secrets) -> None:
        self._nursery = nursery
        self._secrets = secrets

    def start(self, work: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        self._nursery.start_soon(self._guarded, work, arguments)

    async def _guarded(self, work: Callable[..., Awaitable[None]], arguments: Any) -> None:
        try:
            await work(*arguments)
        except Exception as error:
            report_fault(error, self._secrets)


def report_fault(error: Exception, secrets: Secrets) -> None:
    print(secrets.mask("".join(traceback.format_exception(error))), file=sys.stderr)
