"""Finds the application's own time limits, and notices when one of them runs out.

A limit such as `asyncio.wait_for` ends a call by cancelling it. So does an application that no
longer wants the answer. Only the first is an outage, and only the timer can tell them apart.
"""

from __future__ import annotations

import signal
from time import perf_counter
from typing import Any

from oloproof.sdk import ACTIVE_CASE, CurrentCase
from oloproof.worker.child.traffic.watcher import IN_A_CALL

NEVER = 1e9  # Seconds. JSON has no infinity.

_TIMER_WORDS = ("timeout", "cancel", "release_waiter")  # In the names of deadlines' callbacks.


def seconds_left(case: CurrentCase | None, loop: Any) -> float:
    """The time until an alarm, or until the first of this case's asyncio deadlines."""
    seconds = signal.getitimer(signal.ITIMER_REAL)[0] or NEVER
    for timer in getattr(loop, "_scheduled", ()):
        if not timer.cancelled() and timer._context.get(ACTIVE_CASE) is case and _is_limit(timer):
            seconds = min(seconds, max(0, timer.when() - loop.time()))
    return seconds


def watch_timers(asyncio: Any) -> None:
    """From now on, note on a case when one of its asyncio deadlines passes."""
    if "_run" in vars(asyncio.TimerHandle):
        return
    run = asyncio.TimerHandle._run

    def noting(timer: Any) -> None:
        is_sleep = timer._callback is asyncio.futures._set_result_unless_cancelled
        if not is_sleep and _is_limit(timer) and not timer._context.get(IN_A_CALL):
            note_timeout(timer._context.get(ACTIVE_CASE))
        run(timer)

    asyncio.TimerHandle._run = noting


def note_timeout(case: CurrentCase | None) -> None:
    if case is not None:
        case._timed_out_at = perf_counter()


def _is_limit(timer: Any) -> bool:
    name = getattr(timer._callback, "__name__", "")
    return any(word in name for word in _TIMER_WORDS)
