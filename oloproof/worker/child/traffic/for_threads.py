"""Carries the current case into a ThreadPoolExecutor, whose threads serve many cases.

It also notes when a case stops waiting for a job.
"""

from __future__ import annotations

from collections.abc import Callable
from threading import Event
from typing import Any

from oloproof.sdk import ACTIVE_CASE
from oloproof.worker.child.traffic.context import IN_A_CALL, IN_LINE
from oloproof.worker.child.traffic.deadlines import note_timeout
from oloproof.worker.child.traffic.watcher import TrafficWatcher


def install(threads: Any, watcher: TrafficWatcher) -> None:
    futures = threads._base
    plain_submit, plain_result = threads.ThreadPoolExecutor.submit, futures.Future.result

    def submit(pool: Any, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        case, in_a_call = ACTIVE_CASE.get(None), IN_A_CALL.get()
        if case is None and not in_a_call:
            return plain_submit(pool, function, *arguments, **named)
        ahead, has_asked = None, Event()
        if case is not None and (code := getattr(function, "__code__", None)):
            ahead, case._last_jobs[code] = case._last_jobs.get(code), has_asked

        def run() -> Any:
            tokens: list[Any] = [IN_A_CALL.set(in_a_call), IN_LINE.set((ahead, has_asked))]
            if case is not None:
                tokens.append(ACTIVE_CASE.set(case))
            try:
                return function(*arguments, **named)
            finally:
                has_asked.set()
                for token in tokens:
                    token.var.reset(token)

        return plain_submit(pool, run)

    def result(future: Any, timeout: float | None = None) -> Any:
        try:
            return plain_result(future, timeout)
        except futures.TimeoutError:
            if not future.done():
                note_timeout(ACTIVE_CASE.get(None))
            raise

    threads.ThreadPoolExecutor.submit = submit
    futures.Future.result = result
