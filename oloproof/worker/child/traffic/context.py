"""What a thread or a task knows about the model call that it is making."""

from __future__ import annotations

from contextvars import ContextVar
from threading import Event

IN_A_CALL: ContextVar[bool] = ContextVar("oloproof model call", default=False)
"""Set while a library makes a model call, whose retries and sockets are then not seen again."""

IN_LINE: ContextVar[tuple[Event | None, Event] | None] = ContextVar("oloproof job", default=None)
"""On a pool's thread: whether the job before this one, and this one, have made a first call.

Jobs of one function call in the order of their submission, so equal requests keep their samples.
"""
