"""What the coordinator and a worker tell each other. Dask carries it."""

from typing import Any, NamedTuple

from oloproof.config.document import Section
from oloproof.core.prepared import Prepared
from oloproof.core.records import Failure, Outcome, Parts, Read
from oloproof.errors import Problem

TOPIC = "oloproof"
"""Of the events by which a worker says that it was told to slow down, or asks about a call."""


class Tree(NamedTuple):
    """The files that travel. Every path is from `base`, a folder that holds them all."""

    base: str
    files: dict[str, tuple[str, bool]]  # Each one's digest, and whether it is a program.
    links: dict[str, str]
    folders: list[str]
    withheld: list[str]  # Only their names go, so that a look for one is noticed.


class Place(NamedTuple):
    """A workspace, without anything that must be the worker's own."""

    root: str
    repository: str
    original: str
    python: str | None
    python_path: tuple[str, ...]
    env_file: str
    secrets: frozenset[str]  # Their names.
    ignored_paths: tuple[str, ...]
    ignored_variables: tuple[str, ...]
    expansions: tuple[tuple[str, str], ...]
    outputs: tuple[str, ...]
    prepared: tuple[Prepared, ...]
    placeholders: tuple[str, ...]


class Service(NamedTuple):
    """How to make one action again."""

    kind: type[Any]
    section: Section
    place: Place
    tree: Tree
    pool: str
    concurrency: int
    extra_state: Any = None  # What the action needs besides its section.
    variables: tuple[str, ...] = ()  # Declared ones.
    unsent: tuple[tuple[str, str], ...] = ()  # Declared files that stay, by key part and path.
    prepare: tuple["Service", ...] = ()  # The steps that each worker must run for itself.


class Ticket(NamedTuple):
    """Names a tape on the coordinator."""

    number: int
    replicate: int


class TapeMessage(NamedTuple):
    """One message about a model call, from a worker's tape to the coordinator's."""

    ticket: int
    verb: str  # A method of the tape.
    number: int  # A call's, as the worker counts.
    arguments: tuple[Any, ...] = ()
    question: int = 0  # Set if the worker waits for an answer.


class Errand(NamedTuple):
    """One target for a worker to build."""

    argument: Any
    concealed: bool  # A leaked key was taken out of it. The worker puts its own in.
    ticket: Ticket


class Batch(NamedTuple):
    """Some targets of one step, which a worker builds in turn."""

    build: str
    service: int
    outside: Ticket  # For the service's calls that belong to no case.
    arguments: list[Errand]
    known: dict[str, int]  # How much of each trace the coordinator has.


class Report(NamedTuple):
    """What a worker sends back for a batch."""

    worker: str
    equipped: bool = True  # If not, it lacks the service and has done nothing.
    parts: Parts | None = None  # The service's identity there. None if it could not be made.
    problems: tuple[Problem, ...] = ()
    traces: tuple[tuple[str, int, list[Read]], ...] = ()  # Each from a position on.
    outcomes: tuple[Outcome, ...] = ()  # For the first of the arguments, or for all.
    seconds: float = 0
    printed: tuple[str, ...] = ()
    halted: Failure | None = None
    unprepared: str = ""  # Why a prepare step failed there.
