"""The record of one run."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from oloproof.core.borrowing import Borrowed
from oloproof.core.metrics import TOTALS, Family, Metric
from oloproof.core.money import Pricing
from oloproof.core.records import PART, Cell, Usage

SYSTEM = "(system)"
"""The system's name among a suite's steps. No criterion can have parentheses in its name."""

USER = "(simulated user)"
"""It is no step, but its spend is shown beside theirs."""

OUTSIDE = "(outside any case)"
"""Likewise for the model calls of prepare steps and imports, and of cases that were stopped."""

CONFIRMATION = "(confirming losses)"
"""Likewise for the extra samples that `confirm` takes, of both sides."""

_MOST_UNLISTED = 5
_RENAMED = {"user_manner": "simulator_digest"}  # As format 1 stored them.
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


class RunStatus(StrEnum):
    """How far a run has got."""

    RUNNING = "RUNNING"
    BUILT = "BUILT"
    DECIDED = "DECIDED"
    RUN_ERROR = "RUN_ERROR"
    CANCELLED = "CANCELLED"


class ErrorGroup(NamedTuple):
    """The errors of one step that have the same cause."""

    step: str
    cause: str
    hint: str
    cases: int
    example: str


@dataclass(slots=True)
class Spend:
    """What some targets used. `cost_usd` leaves out the `unpriced` ones."""

    targets: int = 0
    seconds: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    priced: int = 0
    unpriced: int = 0
    replayable: int = 0  # The stored model calls that a rerun of them could replay.
    unlisted: Sequence[str] = ()  # The models that have no price.

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def count(self, cell: Cell) -> None:
        self.targets += 1
        self.seconds += (cell.latency_ms or 0) / 1000
        if cell.cost_usd is not None:
            self.cost_usd += cell.cost_usd
            self.priced += 1
        if cell.input_tokens is not None or cell.output_tokens is not None:
            self.input_tokens += cell.input_tokens or 0
            self.output_tokens += cell.output_tokens or 0
            self.unpriced += cell.cost_usd is None

    def name_unlisted(self, calls: Sequence[Usage], pricing: Pricing) -> None:
        self.unlisted = sorted(pricing.unlisted(calls).union(self.unlisted))[:_MOST_UNLISTED]

    def count_call(self, usage: Usage, pricing: Pricing) -> None:
        """Add one observed call, which is no target."""
        if (cost_usd := pricing.cost([usage])) is None:
            self.name_unlisted([usage], pricing)
        self.input_tokens += usage.input_tokens or 0
        self.output_tokens += usage.output_tokens or 0
        self.cost_usd += cost_usd or 0
        self.priced += cost_usd is not None
        self.unpriced += cost_usd is None

    def __add__(self, other: Spend) -> Spend:
        total = Spend(*(a + b for a, b in zip(self.row()[:-1], other.row()[:-1], strict=True)))
        total.unlisted = sorted({*self.unlisted, *other.unlisted})[:_MOST_UNLISTED]
        return total

    def row(self) -> list[Any]:
        return [getattr(self, name) for name in self.__slots__]


class CallCounts(NamedTuple):
    """The model calls that were seen in one run, and the requests that `replay_also` names."""

    replayed: int = 0
    paid: int = 0
    other_replayed: int = 0
    other_made: int = 0


class Samples(NamedTuple):
    """The extra replicates that `confirm` took of a run's lost cases. They enter no interval."""

    size: int = 0
    criteria: Sequence[str] = ()
    blocks: Sequence[str] = ()
    chunks: Sequence[str] = ()
    baseline_chunks: Sequence[str] = ()  # Empty if the baseline was a stored run.


@dataclass(frozen=True)
class Run:
    """The stored record of one build of a suite, and of its gate."""

    id: str
    project: str
    config: str
    system: str
    system_version: str | None
    suite_digest: str
    started_at: str
    cases: int
    replicates: int
    grouped: bool
    metrics: tuple[Metric, ...]
    first_result: int  # Results from this id on were stored by this run or a later one.
    status: str = RunStatus.RUNNING
    complete: bool = False
    stopped_by: str = ""
    seconds: float = 0
    variant: str | None = None
    dataset: str | None = None  # Its name among `datasets`, if it is one of those.
    blocks: tuple[str, ...] = ()
    chunks: tuple[str, ...] = ()
    identities: dict[str, str] = field(default_factory=dict)  # By step, as are the next three.
    traces: dict[str, dict[str, int]] = field(default_factory=dict)
    spent: dict[str, Spend] = field(default_factory=dict)
    saved: dict[str, Spend] = field(default_factory=dict)
    errors: tuple[ErrorGroup, ...] = ()
    warnings: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    min_slice_support: int = 0
    concurrency: tuple[int, int] = (1, 1)  # Of the system pool, and of the judge pool.
    remote: bool = False  # The system is a service, whose answers oloproof cannot trace.
    user: str | None = None  # The simulated user with its personas: what people validate.
    simulator_digest: str | None = None  # The simulated user alone. Compared runs must agree.
    persona_field: str | None = None
    commit: str | None = None  # For a service or a baseline: the commit that it stands for.
    baseline_ref: str | None = None  # Set if it was built from a git ref, as a baseline.
    release_action: str | None = None
    exit_code: int | None = None
    policies: tuple[str, ...] = ()  # The files that it was gated by, from the config's folder.
    baseline: str | None = None  # The id of the run that its gate compared it with.
    borrowed: tuple[Borrowed, ...] = ()  # Why a git baseline cannot stand for its commit.
    prepared: dict[str, int] = field(default_factory=dict)  # Each prepare step's result.
    calls: CallCounts = CallCounts()  # noqa: RUF009
    throwaway: bool = False  # No later run may reuse its results, as under --fresh.
    samples: Samples = Samples()  # noqa: RUF009
    subjects: dict[str, str] = field(default_factory=dict)  # See `subject`.
    prices: dict[str, list[float | None]] = field(default_factory=dict)  # By model.
    selected: bool = False  # Only some of its targets were asked for.
    stopped_early: bool = False  # Under --stop-early, the rest was not needed to decide its gate.
    removed_cases: int = 0  # For a git baseline: its commit's cases that today's dataset lacks,
    changed_cases: int = 0  # and those that now ask or expect something else.

    def metric(self, name: str) -> Metric:
        return (
            next((metric for metric in self.metrics if metric.name == name), None) or TOTALS[name]
        )

    def subject(self, criterion: str) -> str:
        """What people's labels validate. For most judges that is the step's identity."""
        return self.subjects.get(criterion) or self.identities[criterion]

    @property
    def criteria(self) -> list[str]:
        """The steps that judged it."""
        return [metric.name for metric in self.metrics if metric.is_criterion]

    @property
    def tested(self) -> list[str]:
        """The steps of the application: its prepare steps and its system."""
        criteria = self.criteria
        return [step for step in self.identities if step not in criteria and PART not in step]

    def parts_of(self, criterion: str) -> list[str]:
        """The steps that did parts of a criterion's work."""
        is_made_of_parts = self.metric(criterion).family == Family.ASSERTIONS
        return [step for step in self.identities if PART in step and is_made_of_parts]

    def spent_on(self, steps: Iterable[str], with_saved: bool = False) -> Spend:
        """What these steps' targets used. Prepare steps are not counted."""
        spends = [self.spent, self.saved] if with_saved else [self.spent]
        return sum((each[step] for step in steps for each in spends if step in each), Spend())

    @property
    def is_decidable(self) -> bool:
        """Whether it built all that its gate needs."""
        return self.complete or self.stopped_early

    @property
    def is_partial_build(self) -> bool:
        """Whether only a part of the suite was asked for. Older runs did not store that."""
        has_ended = self.status != RunStatus.RUNNING
        return self.selected or (has_ended and not (self.is_decidable or self.stopped_by))

    @property
    def completeness(self) -> str:
        return "COMPLETE" if self.complete else "PARTIAL"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Run:
        typed: dict[str, Any] = {
            "metrics": tuple(map(Metric.from_json, data["metrics"])),
            "samples": Samples(*data.get("samples", ())),
            "policies": tuple(data.get("policies", ())),
            "borrowed": tuple(Borrowed(*each) for each in data.get("borrowed", ())),
            "calls": CallCounts(*data.get("calls", ())),
            "errors": tuple(ErrorGroup(*group) for group in data["errors"]),
            **{
                key: tuple(data[key])
                for key in ("blocks", "chunks", "warnings", "slices", "concurrency")
            },
            **{
                key: {step: Spend(**spend) for step, spend in data[key].items()}
                for key in ("spent", "saved")
            },
        }
        fields = {_RENAMED.get(key, key): value for key, value in data.items()}
        return cls(**fields | typed)


def new_id(prefix: str) -> str:
    """`prefix`, an underscore and a ULID."""
    number = (time.time_ns() // 1_000_000) << 80 | int.from_bytes(os.urandom(10))
    return f"{prefix}_" + "".join(_CROCKFORD[number >> shift & 31] for shift in range(125, -1, -5))


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
