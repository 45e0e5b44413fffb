"""What is built and stored. Records made for each case are named tuples, which are cheap."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from oloproof.core.canonical import digest

Parts = dict[str, str]
"""Named key parts. A target's key is their hash, and its explanation is their difference."""

PART = "#"
"""It is in the name of a step that does a part of a criterion's work, as in `assertions#2`."""


class Status(StrEnum):
    """What became of a target."""

    OK = "OK"
    ERROR = "ERROR"
    TIMEOUT = "TIMEOUT"
    NOT_APPLICABLE = "NOT_APPLICABLE"
    NOT_BUILT = "NOT_BUILT"


class Case(NamedTuple):
    """One row of the dataset, with the digests that enter its keys."""

    id: str
    input: Any
    expected: Any
    metadata: dict[str, Any]
    group_id: str | None
    input_digest: str
    expected_digest: str  # Empty when the case has no `expected`; null is a value.
    metadata_digest: str  # Empty when there is none.
    assertions: Any = None  # Its `assert` list, if it has one and the suite runs those.
    assertions_digest: str = ""

    @property
    def question(self) -> tuple[str, str]:
        """What the case asks and expects. Two runs' cases pair only if this agrees."""
        if not self.assertions_digest:
            return self.input_digest, self.expected_digest
        return self.input_digest, self.expected_digest + digest(_as_checked(self.assertions))

    @property
    def stored(self) -> tuple[Any, ...]:
        """Its fields in a block. A case with no assertions is stored as it always has been."""
        return self if self.assertions_digest else self[:-2]

    def scope(self) -> dict[str, Any]:
        """The names that expressions and templates can read."""
        names = {"id": self.id, "input": self.input, "metadata": self.metadata}
        if self.expected_digest:
            names["expected"] = self.expected
        return names


def _as_checked(items: Any) -> Any:
    """An `assert` list without its order and its descriptions, which change no verdict."""
    if not (isinstance(items, list) and all(isinstance(each, dict) for each in items)):
        return items
    kept = (
        {k: _as_checked(v) if k == "assert" else v for k, v in each.items() if k != "description"}
        for each in items
    )
    return sorted(map(digest, kept))


class Usage(NamedTuple):
    """One model call, as it was reported. Prices are applied later, so they are in no key."""

    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cached_tokens: int | None = None  # Of the input tokens, those that the provider had cached.


class Bill(NamedTuple):
    """A target's usage, divided into what this build paid for and what it replayed."""

    paid: Sequence[Usage]
    replayed: Sequence[Usage]


class Observed(NamedTuple):
    """The model calls that were seen while a result was made, by their ids in the store."""

    calls: Sequence[int] = ()
    user_calls: Sequence[int] = ()  # The simulated user's.
    models: Sequence[str] = ()  # As the replies name them.
    replayable: int = 0  # How many of all those calls a rerun could replay.
    has_chat: bool = False  # One of the application's calls is a chat call.
    is_partial: bool = False  # A call that could not be read, or given to a case, may be its own.
    is_estimate: bool = False  # Its latency counts replays that took no time.
    is_provisional: bool = False  # The result counts in its own run, but is not reused.


NOTHING_SEEN = Observed()


class Read(NamedTuple):
    """One entry of a read log: something that user code read, and its digest at the time."""

    kind: str
    name: str
    digest: str


class Prefix(NamedTuple):
    """The part of a worker's read log that existed when a result was finished.

    `trace` is the log's id, under the name that stored formats use.
    """

    trace: str
    length: int


class Failure(NamedTuple):
    """An error from a system or an evaluator, with what it means for retries."""

    cause: str  # Failures with one cause are reported once.
    detail: str = ""
    hint: str = ""
    timed_out: bool = False
    retryable: bool = False
    retry_after: float | None = None
    throttled: bool = False  # The service asked for fewer calls.
    fatal: bool = False  # Every other call would fail the same way.
    down: bool = False  # The service is not answering.
    group: str = ""  # Stands in for `cause` when grouping, if that differs from case to case.
    transient: bool = False  # An outage, though nothing above says so.
    forbidden: bool = False  # A 403 that may be about this request alone, or about the key.

    @property
    def is_outage(self) -> bool:
        """Whether it says nothing about the system. Any other failure is a crash, and a result."""
        return self.transient or self.timed_out or self.retryable or self.down or self.fatal


class Outcome(NamedTuple):
    """What one call gave: a system's output, or an evaluator's verdict or score."""

    value: Any = None
    failure: Failure | None = None
    note: str = ""
    artifacts: dict[str, Any] | None = None
    latency_ms: float | None = None
    usage: tuple[Usage, ...] = ()
    prefix: Prefix | None = None
    masked: bool = False  # A cluster's worker took one of its own secrets out.
    observed: Observed | None = None
    server: int = 0  # Which of several servers gave it, if they share a `prefix`.

    @property
    def status(self) -> Status:
        if self.failure is None:
            return Status.OK
        return Status.TIMEOUT if self.failure.timed_out else Status.ERROR


class Result(NamedTuple):
    """A stored outcome without its bulk, which `Evidence.payload` has."""

    id: int
    status: str
    prefix: Prefix | None
    value: bool | float | None  # A judge's verdict or score.
    output_digest: str
    artifacts_digest: str
    latency_ms: float | None
    usage: tuple[Usage, ...]
    format: int = 2  # It is 1 if it was keyed as in format 1. See plan/upgrade.py.
    observed: Observed | None = None  # None if its model calls were not observed.


class Payload(NamedTuple):
    """The bulky part of a result: its output, artifacts and messages."""

    output: Any = None
    artifacts: dict[str, Any] | None = None
    note: str = ""  # A judge's reason, or a failure's cause.
    detail: str = ""  # A traceback, or the raw reply that could not be read.
    masked: bool = False  # A secret was taken out of the output or the artifacts.
    checksums: dict[str, str] | None = None  # Of those secrets, by marker.
    hint: str = ""  # A failure's, as is its group. A crash that is kept is reported again.
    group: str = ""
    is_outage: bool = False


NO_PAYLOAD = Payload()

NOT_JUDGED = "requires"
"""The `group` of a verdict that failed with no call, because a criterion that it requires did."""


class Finding(NamedTuple):
    """What one part of a criterion found. `passed` is None if it is missing."""

    passed: bool | None
    score: float | None
    reason: str


class Cell(NamedTuple):
    """One target's place in a run: all that a metric needs from it."""

    status: str
    result: int | None = None
    value: bool | float | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Chunk(NamedTuple):
    """The results for one block of cases. Each list has a cell for every case and replicate."""

    block: str
    executions: list[Cell]
    judgments: dict[str, list[Cell]]
    samples: Sequence[str] = ()  # If any execution has model calls: a digest of each, with those.
    models: Sequence[str] = ()  # The models that the executions' replies name.
    parts: Mapping[str, list[Cell]] = {}  # Of the steps that give no criterion of their own.

    @classmethod
    def of(cls, block: str, columns: dict[str, list[Cell]]) -> Chunk:
        """From one column for each step. The first has the answers."""
        (_, first), *rest = columns.items()
        judgments = {name: cells for name, cells in rest if PART not in name}
        return cls(block, first, judgments, parts={n: c for n, c in rest if PART in n})

    @property
    def columns(self) -> list[list[Cell]]:
        return [self.executions, *self.judgments.values(), *self.parts.values()]
