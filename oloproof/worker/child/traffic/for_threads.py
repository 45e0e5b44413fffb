"""Carries the current case into a ThreadPoolExecutor, whose threads serve many cases.

It also notes when a case gives up on a job. The job cannot be stopped, so its call may still be
answered, although too late for the case to use it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from oloproof.sdk import ACTIVE_CASE, CurrentCase
from oloproof.worker.child.traffic.context import IN_A_CALL, THREAD, Job
from oloproof.worker.child.traffic.deadlines import give_up, note_deadline
from oloproof.worker.child.traffic.watcher import TrafficWatcher

_OWNERS = "_oloproof_owners"


def install(threads: Any, watcher: TrafficWatcher) -> None:
    futures, plain_submit = threads._base, threads.ThreadPoolExecutor.submit
    plain_result, plain_cancel = futures.Future.result, futures.Future.cancel

    def submit(pool: Any, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        case, in_a_call = ACTIVE_CASE.get(None), IN_A_CALL.get()
        if case is None and not in_a_call:
            return plain_submit(pool, function, *arguments, **named)
        job = _next_job(case, function)

        def run() -> Any:
            THREAD.job = job
            tokens: list[Any] = [IN_A_CALL.set(in_a_call)]
            if case is not None:
                tokens.append(ACTIVE_CASE.set(case))
            try:
                return function(*arguments, **named)
            finally:
                job.has_asked.set()
                THREAD.job = None
                for token in tokens:
                    token.var.reset(token)

        job.future = future = plain_submit(pool, run)
        setattr(future, _OWNERS, (case, job))
        return future

    def result(future: Any, timeout: float | None = None) -> Any:
        case, job = getattr(future, _OWNERS, (None, None))
        try:
            value = plain_result(future, timeout)
        except futures.TimeoutError:
            if not future.done():
                note_deadline(ACTIVE_CASE.get(None))
                give_up(case, job)
            raise
        if job is not None and ACTIVE_CASE.get(None) is case:  # A callback has no case.
            job.late.clear()
        return value

    def cancel(future: Any) -> Any:
        case, job = getattr(future, _OWNERS, (None, None))
        if not (was_stopped := plain_cancel(future)) and job and not any(job.late.values()):
            give_up(case, job)
        return was_stopped

    threads.ThreadPoolExecutor.submit = submit
    futures.Future.result, futures.Future.cancel = result, cancel


def _next_job(case: CurrentCase | None, function: Callable[..., Any]) -> Job:
    if case is None or (code := getattr(function, "__code__", None)) is None:
        return Job(None)
    job = Job(case._last_jobs.get(code))
    case._last_jobs[code] = job.has_asked
    return job
