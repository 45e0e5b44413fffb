"""What a thread or a task knows about the model call that it is making."""

from __future__ import annotations

import threading
from contextvars import ContextVar
from typing import Any

IN_A_CALL: ContextVar[bool] = ContextVar("oloproof model call", default=False)
"""Set while a library makes a model call, whose retries and sockets are then not seen again."""


class Job:
    """A function that a case has submitted to a ThreadPoolExecutor.

    Jobs of one function make their first calls in the order of their submission, so that equal
    requests keep their samples. `ahead` is set once the job before this one has made its own.
    """

    def __init__(self, ahead: threading.Event | None) -> None:
        self.ahead, self.has_asked = ahead, threading.Event()
        self.outer: Job | None = THREAD.job  # The job that submitted this one.
        self.future: Any = None
        self.late: dict[Any, str] = {}  # Its calls that the case gave up on, each with the cause.

    def with_outer_ones(self) -> list[Job]:
        return [self, *(self.outer.with_outer_ones() if self.outer else ())]


class _Thread(threading.local):
    job: Job | None = None  # A context variable would be lost in LangChain's copies of a context.


THREAD = _Thread()
