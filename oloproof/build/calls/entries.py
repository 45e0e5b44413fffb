"""One call on a tape, and the fault that it may leave behind."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from oloproof.build.calls.book import Flight
from oloproof.core.calls import HEALTH_CHECK, Kind, Patience, Reply, Request
from oloproof.core.records import Usage
from oloproof.store.calls import Split

ANY_MODEL = "*"
"""Stands for the model that is out of service when a whole server fails its health check."""


class Fault(NamedTuple):
    """A failed call that makes its target missing, even if the application catches the error.

    A later call with the `remedy` as its signature or its kind makes up for it. So a retry makes up
    for an outage, and a call to another model for one that is absent.
    """

    cause: str
    remedy: str
    is_outage: bool
    model: str | None = None  # The application's model that was out of service.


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

    @property
    def is_applications(self) -> bool:
        """Whether it is a model call of the application's own."""
        return not self.request.by_user and self.request.kind != Kind.LISTED

    def could_get(self, stored: Reply) -> bool:
        """Whether a real call, made as this one is, could have got the stored reply."""
        return _is_in_time(stored, self.patience) and _is_let_in(self.request, stored)

    def outage(self, cause: str) -> Fault:
        if self.request.why_live == HEALTH_CHECK:
            return Fault(cause, HEALTH_CHECK, is_outage=True, model=ANY_MODEL)
        model = self.request.model if self.is_applications else None
        return Fault(cause, self.signature, is_outage=True, model=model)


def _is_in_time(reply: Reply, patience: Patience) -> bool:
    """Whether the caller's client would have waited for this reply."""
    times = [0, *(milliseconds for milliseconds, _ in reply.marks)]
    if patience.total_ms is not None and reply.milliseconds > patience.total_ms:
        return False
    return patience.gap_ms is None or all(b - a <= patience.gap_ms for a, b in pairwise(times))


def _is_let_in(request: Request, stored: Reply) -> bool:
    """Whether the request still sends a credential where the stored one did, and the same one.

    A key may be rotated, so it is known by its variable. One that was in no variable may be any.
    """
    then, now = set(stored.keyed_by), set(request.keyed_by)
    variables = {name for name in then if name.startswith("$")}
    return all(names & now for names in (then - variables, variables) if names)
