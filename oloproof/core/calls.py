"""A model call: its request, its reply, and what is decided about it. None holds a secret."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from oloproof.core.records import Usage

CALL_NAMES = ("model_calls", "tool_calls", "usage")
OBSERVED_NAMES = (*CALL_NAMES, "latency_ms")
"""What an evaluator can read about how an answer was made."""

NOT_A_VENDOR = "not a vendor"
REPLAY_IS_OFF = "replay is off"
"""Reasons for which a request is only observed. Any other reason is a phrase for a message."""

NO_SUCH_MODEL = "no such model"
"""The reason on a reply which says that the model or its address is not there."""

BAD_INPUT = "bad input"
"""The reason on a refusal that blames the request's content, which will always be refused."""

MODEL_LIST = "a list of models"
HEALTH_CHECK = "a health check"
OTHER_MODEL = "another kind of model"
WATCHED = (MODEL_LIST, HEALTH_CHECK, OTHER_MODEL)
"""The reasons on requests that are only watched for outages, and are in no result's calls."""

UNUSUAL = "!"
"""In a request's `routing`, it comes before the digest of what is unusual in how that is sent."""

CUT_OFF = "cut off"
"""The reason on a reply that never came because its worker process ended."""


class Replay(StrEnum):
    """The values of the `replay` setting."""

    VENDORS = "vendors"
    ALL = "all"
    NONE = "none"


class ReplayPolicy(NamedTuple):
    """A block's `replay` and `replay_also`."""

    mode: str = Replay.VENDORS
    also: tuple[str, ...] = ()


class Kind(StrEnum):
    """The kinds of request that are recorded."""

    CHAT = "chat"
    EMBEDDING = "embedding"
    UNREAD = "unread"  # A paid call to a vendor, in an API that is not understood.
    LISTED = "listed"  # No model call, but `replay_also` names it.


class Request(NamedTuple):
    """A request to a model, without its credentials."""

    kind: str
    api: str  # Empty if its API is not understood.
    method: str
    url: str
    routing: str  # A digest of the headers that can change the reply.
    body: Any  # JSON data, or text.
    model: str | None = None
    at_import: bool = False  # It was made while the application's module was being imported.
    by_user: bool = False  # The simulated user made it, and not the application.
    why_live: str = ""  # Why it is never replayed.
    requirements: Sequence[str] = ()  # Its credentials and custom headers.

    @property
    def is_chat(self) -> bool:
        return self.kind == Kind.CHAT

    @property
    def is_watched(self) -> bool:
        return self.why_live in WATCHED


class Patience(NamedTuple):
    """How the caller waits. An instant replay must not hide a limit that a live call would meet."""

    gap_ms: float | None = None  # Its client's limit on each read.
    total_ms: float | None = None  # Its client's limit on the whole call.
    deadline_ms: float = math.inf  # The time until its case times out, or a timer of its own ends.
    is_async: bool = False
    blocks_loop: bool = False  # It is a blocking call, made on an event loop's thread.


class Reply(NamedTuple):
    """A model's reply.

    A status of 0 means that no reply came, although the request may have been served.
    """

    status: int
    headers: Sequence[Sequence[str]] = ()
    body: str = ""  # Decoded bytes. See `as_bytes`.
    marks: Sequence[Sequence[float]] = ((0, 0),)  # Milliseconds, and the bytes come by then.
    usage: Usage = Usage()
    model: str | None = None  # As the reply names it.
    why_live: str = ""  # Why it is never replayed.
    outage: str = ""  # The outage that the call met, if it met one.
    expired: bool = False  # It was refused because it named a response that the vendor has lost.
    requirements: Sequence[str] = ()  # Those of its request.

    @property
    def is_paid(self) -> bool:
        return self.status < 300 and not self.outage

    @property
    def is_refused(self) -> bool:
        """Whether the server turned the request down, and asking again would not help.

        The status 499 stands for a request that its own client withdrew.
        """
        return 400 <= self.status < 499 and not (self.outage or self.expired)

    @property
    def may_be_billed(self) -> bool:
        """Whether the call may have been paid for.

        A vendor charges for one that its client gave up on.
        """
        is_given_up = self.why_live == CUT_OFF or "timeout" in self.outage.lower()
        return self.status == 200 or (self.status in (0, 499) and is_given_up)

    @property
    def milliseconds(self) -> float:
        return self.marks[-1][0]

    @property
    def content_type(self) -> str:
        return content_type_in(self.headers)


class Call(NamedTuple):
    """A stored request with its reply."""

    id: int
    request: Request
    reply: Reply


class Ruling(NamedTuple):
    """What is to be done with a request: replay it, refuse it, or else make it."""

    reply: Reply | None = None
    paced: bool = False  # The replay must take as long as the real call did.
    refusal: str = ""


def content_type_in(headers: Sequence[Sequence[str]]) -> str:
    """The names of the headers must be in lower case."""
    for name, value in headers:
        if name == "content-type":
            return value
    return ""


def from_bytes(data: bytes | bytearray) -> str:
    """Bytes as text that `as_bytes` turns back exactly, so that it can be masked and stored."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
