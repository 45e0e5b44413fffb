"""One call on a tape, and the fault that it may leave behind."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import trio

from oloproof.core.calls import HEALTH_CHECK, MODEL_LIST, Kind, Patience, Reply, Request
from oloproof.core.records import Usage
from oloproof.store.calls import Split


class Fault(NamedTuple):
    """A failed call that makes its target missing, even if the application catches the error.

    A later call with the `remedy` as its signature or its kind makes up for it. So a retry makes up
    for an outage, and a call to another model for one that is absent.
    """

    cause: str
    remedy: str
    is_outage: bool
    service: str | None = None  # The one that was out. See `Entry.service`.
    may_be_usual: bool = False  # A check that may always fail. A model's answer excuses it.


@dataclass(slots=True)
class Flight:
    """A call that is being paid for. Another with its key waits for it, and is then replayed."""

    key: str
    patience: Patience
    landed: trio.Event | None = None  # Made by the first call that waits.

    async def wait(self) -> None:
        if self.landed is None:
            self.landed = trio.Event()
        await self.landed.wait()


@dataclass(slots=True, eq=False)
class Entry:
    """One call. Of the request's body, only the outline is kept once the call is over."""

    request: Request
    body: Split
    patience: Patience
    signature: str  # A digest of the request.
    occurrence: int
    key: str | None
    rank: int | None = None  # Among its target's replayable calls of its kind, from 0.
    flight: Flight | None = None
    is_live: bool = False  # It has been let through, and its reply has not been reported.
    id: int | None = None  # Set once it has been replayed or stored.
    replayed: bool = False
    usage: Usage = Usage()  # noqa: RUF009
    model: str | None = None
    is_unheard: bool = False  # Its caller dropped it before any reply came.
    is_answered: bool = False

    @property
    def is_applications(self) -> bool:
        """Whether it is a model call of the application's own."""
        return not self.request.by_user and self.request.kind != Kind.LISTED

    @property
    def service(self) -> str | None:
        """What an application may remember to be down: a model, or a watched request's URL."""
        if self.request.is_watched:
            return self.request.url
        return self.request.model if self.is_applications else None

    def would_wait_for(self, reply: Reply) -> bool:
        """Whether the caller's client would have waited as long as this reply took."""
        gap_ms, total_ms = self.patience.gap_ms, self.patience.total_ms
        if total_ms is not None and reply.milliseconds > total_ms:
            return False
        times = [0, *(milliseconds for milliseconds, _ in reply.marks)]
        return gap_ms is None or all(b - a <= gap_ms for a, b in pairwise(times))

    def outage(self, cause: str) -> Fault:
        return Fault(cause, self.signature, is_outage=True, service=self.service)

    def failed_check(self, reply: Reply) -> Fault:
        """The outage that a watched request met.

        A key may be barred from a check for good, and an optional service may never be there.
        """
        kind = self.request.why_live
        is_barred = kind in (MODEL_LIST, HEALTH_CHECK) and reply.status in (401, 403)
        is_absent = kind == HEALTH_CHECK and not reply.status
        return self.outage(reply.outage)._replace(may_be_usual=is_barred or is_absent)
