"""Finds the application's own time limits, and notices when one of them runs out.

A limit such as `asyncio.wait_for` ends a call by cancelling it. So does an application that no
longer wants the answer. Only the first is an outage, and only the timer can tell them apart.
"""

from __future__ import annotations

import signal
import threading
from time import perf_counter
from typing import Any

from oloproof.sdk import ACTIVE_CASE, CurrentCase
from oloproof.worker.child.traffic.context import IN_A_CALL, Job

NEVER = 1e9  # Seconds. JSON has no infinity.

_TIMER_WORDS = ("timeout", "cancel", "release_waiter")  # In the names of deadlines' callbacks.
_BEGAN, _STARTER = "_oloproof_began", "_oloproof_starter"


def seconds_left(case: CurrentCase | None, loop: Any) -> float:
    """The time until an alarm, or until the first of this case's asyncio deadlines."""
    seconds = signal.getitimer(signal.ITIMER_REAL)[0] or NEVER
    for timer in getattr(loop, "_scheduled", ()):
        if not timer.cancelled() and timer._context.get(ACTIVE_CASE) is case and _is_limit(timer):
            seconds = min(seconds, max(0, timer.when() - loop.time()))
    return seconds


def watch_timers(asyncio: Any) -> None:
    """From now on, note on a case when one of its asyncio deadlines passes, or a sleep ends.

    It does nothing while `asyncio` is None, or is still being imported.
    """
    if not hasattr(asyncio, "SelectorEventLoop") or "_run" in vars(asyncio.TimerHandle):
        return
    plain_run, plain_call_later = asyncio.TimerHandle._run, asyncio.BaseEventLoop.call_later
    end_sleep = asyncio.futures._set_result_unless_cancelled

    def call_later(loop: Any, delay: float, callback: Any, *arguments: Any, **named: Any) -> Any:
        if callback is end_sleep:
            setattr(arguments[0], _BEGAN, perf_counter())
        return plain_call_later(loop, delay, callback, *arguments, **named)

    def run(timer: Any) -> None:
        case = None if timer._context.get(IN_A_CALL) else timer._context.get(ACTIVE_CASE)
        if timer._callback is end_sleep:
            _note_wait(case, getattr(timer._args[0], _BEGAN, 0))
        elif _is_limit(timer):
            note_deadline(case)
        plain_run(timer)

    asyncio.BaseEventLoop.call_later, asyncio.TimerHandle._run = call_later, run


def watch_threads() -> None:
    """From now on, note when a case's wait for a thread runs out, and which case starts a thread.

    Events, queues and futures all wait on a condition.
    """
    thread: Any = threading.Thread
    condition: Any = threading.Condition
    plain_start, plain_join, plain_wait = thread.start, thread.join, condition.wait

    def start(own: Any) -> None:
        setattr(own, _STARTER, ACTIVE_CASE.get(None) or starter())
        plain_start(own)

    def join(own: Any, timeout: float | None = None) -> None:
        began = perf_counter()
        plain_join(own, timeout)
        if own.is_alive():
            _note_wait(ACTIVE_CASE.get(None), began)

    def wait(own: Any, timeout: float | None = None) -> Any:
        began = perf_counter()
        if not (was_notified := plain_wait(own, timeout)):
            _note_wait(ACTIVE_CASE.get(None), began)
        return was_notified

    thread.start, thread.join, condition.wait = start, join, wait


def starter() -> CurrentCase | None:
    """The running case that started this thread. It may wait for calls that are not its own."""
    case: CurrentCase | None = getattr(threading.current_thread(), _STARTER, None)
    return None if case is None or case._has_ended else case


def note_deadline(case: CurrentCase | None) -> None:
    for exchange in _open_calls(case):
        exchange.clock.pass_deadline()


def give_up(case: CurrentCase | None, job: Job | None) -> None:
    """The case has stopped waiting for the job. Note those of its calls that were too slow."""
    for exchange in _open_calls(case):
        if case is not None and job is not None and job in exchange.jobs:
            case._late_jobs.add(job)
            job.late[exchange] = exchange.clock.timeout(is_elsewhere=True)


def _note_wait(case: CurrentCase | None, began: float) -> None:
    for exchange in _open_calls(case):
        exchange.clock.outlast(began)
        for job in exchange.jobs:
            if getattr(job.future, "_waiters", None):  # It is in `futures.wait` or `as_completed`.
                give_up(case, job)


def _open_calls(case: CurrentCase | None) -> list[Any]:
    return [] if case is None else [*case._open_calls]


def _is_limit(timer: Any) -> bool:
    name = getattr(timer._callback, "__name__", "")
    return any(word in name for word in _TIMER_WORDS)
