"""The tape of a target, and the tape for the calls that a step makes outside any target."""

from collections.abc import Callable, Collection
from typing import Protocol

from oloproof.build.call_account import NO_CASE
from oloproof.build.calls.entries import Entry, Fault
from oloproof.build.calls.tape import Tape
from oloproof.build.calls.terms import Refusal, Terms
from oloproof.build.calls.timeouts import timeout_of
from oloproof.build.lane import Lane
from oloproof.core.calls import Kind, Patience, Reply, Request, Ruling
from oloproof.core.runs import OUTSIDE, USER
from oloproof.plan.targets import Target


class Owner(Protocol):
    """What a lazy tape needs of the step that it belongs to."""

    has_seen_calls: bool

    def new_tape(self, target: Target, lane: Lane) -> Tape: ...


class LazyTape:
    """Stands for a target's tape until that is needed, which in many suites is never."""

    __slots__ = ("_lane", "_owner", "is_partial", "is_reserved", "made", "replicate", "target")

    def __init__(self, owner: Owner, target: Target, lane: Lane, is_reserved: bool) -> None:
        """If it `is_reserved`, the budget holds one call for it, in case none is seen."""
        self._owner = owner
        self._lane = lane
        self.target = target
        self.replicate = target.replicate if target.step.gives_answer else 1
        self.is_reserved = is_reserved
        self.is_partial = False
        self.made: Tape | None = None

    @property
    def tape(self) -> Tape:
        if self.made is None:
            self.made = self._owner.new_tape(self.target, self._lane)
        return self.made

    @property
    def position(self) -> int:
        return self.made.position if self.made else 0

    def open(self, request: Request, patience: Patience) -> int:
        if not request.by_user and request.kind != Kind.LISTED:
            self._owner.has_seen_calls = True
            if self.is_reserved:
                self.is_reserved = False
                self.tape.terms.book.meter.release()
        return self.tape.open(request, patience)

    def ruling_now(self, number: int) -> Ruling | None:
        return self.tape.ruling_now(number)

    async def ruling(self, number: int) -> Ruling:
        return await self.tape.ruling(number)

    def finish(self, number: int, reply: Reply) -> None:
        self.tape.finish(number, reply)

    def time_out(self, number: int, cause: str) -> None:
        self.tape.time_out(number, cause)

    def rewind(self, position: int) -> None:
        self.tape.rewind(position)

    def reject(self, position: int, by_user: bool = True) -> None:
        self.tape.reject(position, by_user)


class TargetTape(Tape):
    """The tape of one case or verdict."""

    def __init__(
        self,
        terms: Terms,
        name: str,
        scope: str,
        since: int,
        user_spent: Callable[[Reply], None],
        model_failed: Callable[[str, bool], None],
    ) -> None:
        super().__init__(terms, name, scope, since)
        self._user_spent = user_spent
        self._model_failed = model_failed

    def note_failure(self, entry: Entry, is_refusal: bool) -> None:
        if entry.service:
            self._model_failed(entry.service, is_refusal)

    def answered(self, entry: Entry, reply: Reply) -> None:
        if entry.request.by_user:
            self.terms.account.add_usage(USER, [reply.usage], not entry.replayed)
            if not entry.replayed:
                self._user_spent(reply)
        super().answered(entry, reply)


class OutsideTape(Tape):
    """The tape for calls that belong to no case. Only embeddings are replayed here.

    A call on one of the application's own threads may belong to any running case, so its failure
    applies to them all. An outage at import applies to every case.
    """

    def __init__(self, terms: Terms, since: int, running: set[LazyTape]) -> None:
        super().__init__(terms, "an import", "", since)
        self._running = running

    def open(self, request: Request, patience: Patience) -> int:
        if request.kind != Kind.EMBEDDING:
            request = request._replace(why_live=request.why_live or NO_CASE)
        if not request.is_watched:
            for each in self._concerned(request):
                each.is_partial = True
        return super().open(request, patience)

    def answered(self, entry: Entry, reply: Reply) -> None:
        if entry.is_applications:
            self.terms.account.add_usage(OUTSIDE, [reply.usage], not entry.replayed)
        for each in self._concerned(entry.request):
            each.tape.forget_faults(entry)
            each.tape.skipped_ms += self.skipped_ms
        self.skipped_ms = 0
        super().answered(entry, reply)

    def note_fault(self, entry: Entry, fault: Fault) -> None:
        for each in self._concerned(entry.request):
            each.tape.note_fault(entry, fault)
        if entry.request.at_import:
            super().note_fault(entry, fault)

    def time_out(self, number: int, cause: str) -> None:
        entry = self._entries[number]
        self.note_fault(entry, timeout_of(entry, cause))

    def refuse(self, entry: Entry, refusal: Refusal) -> None:
        for each in self._concerned(entry.request):
            each.tape.refuse(entry, refusal)
        if entry.request.at_import:
            super().refuse(entry, refusal)

    def _concerned(self, request: Request) -> Collection[LazyTape]:
        return () if request.at_import else self._running
