"""Carries the current case into a ThreadPoolExecutor, whose threads serve many cases."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from oloproof.sdk import ACTIVE_CASE
from oloproof.worker.child.traffic.watcher import IN_A_CALL, UNDER_A_TIMEOUT, TrafficWatcher


def install(threads: Any, watcher: TrafficWatcher) -> None:
    plain_submit = threads.ThreadPoolExecutor.submit

    def submit(pool: Any, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        case, in_a_call = ACTIVE_CASE.get(None), IN_A_CALL.get()
        if case is None and not in_a_call:
            return plain_submit(pool, function, *arguments, **named)
        hurried = UNDER_A_TIMEOUT.get() or _may_give_up(sys._getframe(1), watcher)

        def run() -> Any:
            tokens: list[Any] = [IN_A_CALL.set(in_a_call), UNDER_A_TIMEOUT.set(hurried)]
            if case is not None:
                tokens.append(ACTIVE_CASE.set(case))
            try:
                return function(*arguments, **named)
            finally:
                for token in tokens:
                    token.var.reset(token)

        return plain_submit(pool, run)

    threads.ThreadPoolExecutor.submit = submit


def _may_give_up(frame: FrameType | None, watcher: TrafficWatcher) -> bool:
    """Whether the user's function that submits the work passes or handles a timeout."""
    while frame and not watcher.log.is_users(frame):
        frame = frame.f_back
    for _ in range(2):  # The first frame may be a comprehension.
        if frame is None or not watcher.log.is_users(frame):
            break
        code = frame.f_code
        keywords = [name for each in code.co_consts if isinstance(each, tuple) for name in each]
        if "timeout" in keywords or any("Timeout" in name for name in code.co_names):
            return True
        frame = frame.f_back
    return False
