"""One call on a tape, and the fault that it may leave behind."""

from dataclasses import dataclass
from typing import NamedTuple

from oloproof.build.calls.book import Flight
from oloproof.core.calls import HEALTH_CHECK, Kind, Patience, Request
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

    def outage(self, cause: str) -> Fault:
        if self.request.why_live == HEALTH_CHECK:
            return Fault(cause, HEALTH_CHECK, is_outage=True, model=ANY_MODEL)
        model = self.request.model if self.is_applications else None
        return Fault(cause, self.signature, is_outage=True, model=model)
