"""What the executor lends to a system or an evaluator for the length of one build."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from oloproof.core.posix import ProcessGroups
from oloproof.core.records import Prefix, Read

if TYPE_CHECKING:
    import trio

    from oloproof.providers.retry import Retrier
    from oloproof.worker.calls.backlog import Backlog
    from oloproof.worker.calls.tape import Tape
    from oloproof.worker.launch import Child, Standby


class Runtime(NamedTuple):
    """The services that a running action can use."""

    nursery: trio.Nursery
    groups: ProcessGroups
    record: Callable[[Prefix, list[Read]], Prefix]  # Appends to a trace; gives its new end.
    printed: Callable[[str], None]
    retrier: Retrier
    outside: Tape  # For the model calls that belong to no case.
    backlog: Backlog | None = None  # Whoever gives one calls its `catch_up` before each commit.
    standby: Standby | None = None  # Set under `try --watch`.
    take_started: Callable[[], Child | None] = lambda: None  # A worker that is already importing.
