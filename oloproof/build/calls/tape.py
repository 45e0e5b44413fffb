"""Gives each model call of one target its key, and has it replayed, made or refused."""

from collections.abc import Collection

import trio

from oloproof.apis.routes import STOPPED_WAITING
from oloproof.build.calls.entries import Entry, Fault, Flight
from oloproof.build.calls.keys import key_of, place_of, signature_of
from oloproof.build.calls.terms import Refusal, Terms
from oloproof.build.calls.timeouts import Timeouts
from oloproof.core.calls import (
    BAD_INPUT,
    MODEL_LIST,
    NO_SUCH_MODEL,
    UNUSUAL,
    Kind,
    Patience,
    Reply,
    Request,
    Ruling,
)
from oloproof.core.differences import first_difference
from oloproof.providers.addresses import host_of
from oloproof.store.calls import Split, split
from oloproof.worker.calls.requirements import meets

_GO_AHEAD = Ruling()


class Tape:
    """The model calls of one target, in order. It decides whether each is replayed or paid for."""

    replicate = 1
    vouched: Collection[int] = ()  # The calls of the fresh results that its target is rebuilt over.

    def __init__(self, terms: Terms, name: str, scope: str, since: int = 0) -> None:
        """`scope` enters each key but an embedding's. Calls older than `since` are not replayed."""
        self.terms = terms
        self.name = name
        self.since = since
        self.paced = terms.paced
        self._scope = scope
        self._entries: list[Entry] = []
        self._current: dict[int, Entry] = {}  # By number, without those that were rewound.
        self._taken: set[tuple[str, int]] = set()
        self._placed: dict[str, int] = {}  # By kind, how many current calls have a place.
        self._has_paid = False
        self.faults: dict[str, Fault] = {}  # Those that nothing has made up for, by their remedy.
        self.timeouts = Timeouts()
        self.refusal: Refusal | None = None
        self.skipped_ms = 0.0  # The time that its replays would have taken live.
        self.outran_deadline = self.met_expired_id = False
        self.met_odd_refusal = False  # A model refused a call, and did not blame its input.

    @property
    def position(self) -> int:
        return len(self._entries)

    @property
    def finished(self) -> list[Entry]:
        """The calls of its last attempt that were answered, in the order of their requests."""
        return [entry for entry in self._current.values() if entry.id is not None]

    @property
    def paid(self) -> list[Entry]:
        """The calls that were paid for, in any attempt."""
        return [entry for entry in self._entries if entry.id is not None and not entry.replayed]

    @property
    def outage(self) -> str:
        """The first outage that no retry has made up for, if there is one."""
        return next((fault.cause for fault in self.faults.values() if fault.is_outage), "")

    @property
    def services_asked(self) -> set[str]:
        return {service for entry in self._entries if (service := entry.service)}

    @property
    def services_heard(self) -> set[str | None]:
        return {entry.service for entry in self._entries if entry.is_answered}

    @property
    def has_heard_a_chat(self) -> bool:
        answered = (entry for entry in self._current.values() if entry.is_answered)
        return any(entry.is_applications and entry.request.is_chat for entry in answered)

    @property
    def has_open_call(self) -> bool:
        return any(entry.is_live for entry in self._current.values())

    def open(self, request: Request, patience: Patience) -> int:
        body = split(request.body)
        signature, occurrence = signature_of(request, request.routing, body), 0
        while (signature, occurrence) in self._taken:
            occurrence += 1
        if request.kind != Kind.EMBEDDING:
            self._taken.add((signature, occurrence))
        key = None if request.why_live else self._key(request, signature, occurrence)
        entry = Entry(request, body, patience, signature, occurrence, key)
        if key and not request.by_user and self._scope:
            entry.rank = self._placed.get(request.kind, 0)
            self._placed[request.kind] = entry.rank + 1
        self._current[number := len(self._entries)] = entry
        self._entries.append(entry)
        return number

    async def ruling(self, number: int) -> Ruling:
        in_flight, asked = self.terms.book.in_flight, trio.current_time()
        while (ruling := self.ruling_now(number, (trio.current_time() - asked) * 1000)) is None:
            await in_flight[self._entries[number].key or ""].wait()
        return ruling

    def ruling_now(self, number: int, waited_ms: float = 0) -> Ruling | None:
        """None while an equal call is in flight, whose reply this one can then replay."""
        entry, book = self._entries[number], self.terms.book
        if entry.request.is_watched:
            return self._rule_on_watched(entry)
        if entry.key is not None:
            found = self._find(entry, entry.key)
            if found and found[0] in self.timeouts.too_slow:
                found = None
            if found and entry.would_wait_for(found[1]):
                return self._replay(entry, *found, waited_ms)
            flight = book.in_flight.get(entry.key)
            # The call in flight may need the very event loop that this one is blocking.
            if flight and not (entry.patience.blocks_loop and flight.patience.is_async):
                return None
        if refusal := self.terms.refusal(entry.request):
            self._explain_miss(entry)
            self.refuse(entry, refusal)
            return Ruling(refusal=refusal.reason)
        entry.is_live = True
        if entry.request.kind != Kind.LISTED:
            book.meter.count_calls(1)
        if entry.key is not None and entry.key not in book.in_flight:
            entry.flight = book.in_flight[entry.key] = Flight(entry.key, entry.patience)
        return _GO_AHEAD

    def finish(self, number: int, reply: Reply) -> None:
        entry = self._entries[number]
        entry.is_live = False
        if entry.request.is_watched:
            self._finish_watched(entry, reply)
        elif reply.is_paid:
            self._store(entry, reply)
        else:
            if entry.request.kind != Kind.LISTED:
                self._count_unanswered(reply)
            if self._current.pop(number, None):
                self._give_up(number, reply)
        self._land(entry)

    def time_out(self, number: int, cause: str) -> None:
        self.timeouts.add(number, cause)

    def bar_slow_replies(self) -> bool:
        """Have later attempts make each call that timed out for real. True if one was a replay."""
        late = self.timeouts.outstanding(self._entries)
        self.timeouts.too_slow |= {entry.id: fault for entry, fault in late if entry.id}
        return any(entry.replayed for entry, _ in late)

    def settle_faults(self) -> None:
        """At the target's end, add its timeouts, and excuse the checks that may always fail.

        A repeat may never reach a slow call, as when the first attempt still fills its pool. That
        timeout then stands, and the next run makes the call for real.
        """
        faults = [fault for _, fault in self.timeouts.outstanding(self._entries)]
        sent = {entry.signature for entry in self._entries if not entry.replayed}
        if unsent := {n: f for n, f in self.timeouts.too_slow.items() if f.remedy not in sent}:
            self.terms.book.store.retire(unsent)
        self.faults |= {fault.remedy: fault for fault in (*faults, *unsent.values())}
        if self.faults and self.has_heard_a_chat:
            self.excuse_checks()

    def excuse_checks(self) -> None:
        self.faults = {remedy: f for remedy, f in self.faults.items() if not f.may_be_usual}

    def rewind(self, position: int) -> None:
        for number in [number for number in self._current if number >= position]:
            entry = self._current.pop(number)
            if entry.replayed:
                self.terms.account.count_replayed(entry.request, -1)
            self._vacate(entry)
            self._land(entry)
        self.timeouts.rewind(position)
        if position == 0:
            self.faults.clear()
            self.met_odd_refusal = False
            self.skipped_ms, self.outran_deadline, self.met_expired_id = 0, False, False

    def reject(self, position: int, by_user: bool = True) -> None:
        rejected = (e for e in self._entries[position:] if e.request.by_user == by_user)
        self.terms.book.store.retire(entry.id for entry in rejected if entry.id)

    def close(self) -> None:
        """Nothing may wait any longer for a call of this tape."""
        for entry in self._entries:
            self._land(entry)

    def answered(self, entry: Entry, reply: Reply) -> None:
        entry.usage, entry.model = reply.usage, reply.model
        entry.is_answered = not entry.is_unheard
        entry.request, entry.body = entry.request._replace(body=None), Split(entry.body.outline, {})
        self.forget_faults(entry)

    def forget_faults(self, answered: Entry) -> None:
        self.faults.pop(answered.signature, None)
        if answered.is_applications:
            self.faults.pop(answered.request.kind, None)

    def note_fault(self, entry: Entry, fault: Fault) -> None:
        self.faults[fault.remedy] = fault
        if fault.is_outage and entry.is_applications:
            self.note_failure(entry, is_refusal=False)

    def note_failure(self, entry: Entry, is_refusal: bool) -> None:
        """Hears at once that a model has failed, whatever then makes up for it."""

    def refuse(self, entry: Entry, refusal: Refusal) -> None:
        self.refusal = self.refusal or refusal

    def _rule_on_watched(self, entry: Entry) -> Ruling:
        is_replayable = self.terms.replay_only and entry.request.why_live == MODEL_LIST
        if not (is_replayable and (reply := self.terms.book.model_lists.stored(entry))):
            return _GO_AHEAD
        self.answered(entry, reply)
        return Ruling(reply)

    def _finish_watched(self, entry: Entry, reply: Reply) -> None:
        if reply.outage:
            self.note_fault(entry, entry.failed_check(reply))
        elif 200 <= reply.status < 300:
            if entry.request.why_live == MODEL_LIST:
                self.terms.book.model_lists.keep(entry, reply)
            self.answered(entry, reply)

    def _key(self, request: Request, signature: str, occurrence: int) -> str:
        version, remote_state = self.terms.version, self.terms.remote_state
        return key_of(request.kind, version, remote_state, self._scope, signature, occurrence)

    def _place(self, entry: Entry) -> str | None:
        if entry.rank is None:
            return None
        return place_of(self.terms.version, self._scope, entry.request.kind, entry.rank)

    def _find(self, entry: Entry, key: str) -> tuple[int, Reply] | None:
        """One key may have several replies, to requests with other credentials or headers.

        Each request keeps its own, so that a branch and its baseline do not replace each other's.
        """
        store, sent = self.terms.book.store, entry.request.requirements
        if (newest := store.find(key, self.since)) is None:
            return self._adopt(entry, key)
        if newest[1].requirements == sent:
            return newest
        stored = store.find_all(key, self.since)
        usable = [each for each in stored if meets(sent, each[1].requirements)]
        if not usable and not (differences := self.terms.account.differences):
            differences.append((self.name, "it lacks a credential or a header, or has another key"))
        own = (each for each in usable if each[1].requirements == sent)
        return next(own, usable[0] if usable else None)

    def _adopt(self, entry: Entry, key: str) -> tuple[int, Reply] | None:
        """Give its present key to a call that was stored with nothing unusual in its key.

        Older stores have such calls, and do not say how they were sent. Only a result that is still
        fresh shows that this very code sent one, and so sent it as it does now.
        """
        if not self.vouched or UNUSUAL not in (request := entry.request).routing:
            return None
        store, routing = self.terms.book.store, request.routing.partition(UNUSUAL)[0]
        former = self._key(request, signature_of(request, routing, entry.body), entry.occurrence)
        if (found := store.find(former, self.since)) is None or found[0] not in self.vouched:
            return None
        store.rekey(found[0], key)
        return found

    def _store(self, entry: Entry, reply: Reply) -> None:
        request, book = entry.request, self.terms.book
        why_live = request.why_live or reply.why_live
        entry.is_unheard = not reply.status
        if reply.status:
            self._explain_miss(entry)
        entry.key = None if why_live else entry.key
        entry.id = book.store.add(
            entry.key, self._place(entry), request, entry.body, reply, book.next_result
        )
        self._has_paid = True
        self.terms.account.count_paid(request, reply, why_live)
        if self.since and entry.key and request.is_chat:
            book.resampled.add(entry.key)
        if request.kind != Kind.LISTED:
            book.meter.count_usage([reply.usage])
        self._note_time(entry, reply)
        self.answered(entry, reply)

    def _count_unanswered(self, reply: Reply) -> None:
        if reply.may_be_billed:
            self.terms.account.count_unfinished()
        else:
            self.terms.book.meter.count_calls(-1)

    def _give_up(self, number: int, reply: Reply) -> None:
        """Note why a call failed, and free its occurrence for a retry."""
        request = (entry := self._entries[number]).request
        self._vacate(entry)
        self.met_expired_id |= reply.expired
        if STOPPED_WAITING in reply.outage:
            self.time_out(number, STOPPED_WAITING)
        elif reply.outage:
            self.note_fault(entry, entry.outage(reply.outage))
        elif entry.is_applications and reply.is_refused:
            self.terms.account.count_refused(request, reply)
            if reply.why_live != BAD_INPUT:
                self.met_odd_refusal = True
                self.note_failure(entry, is_refusal=True)
            if reply.why_live == NO_SUCH_MODEL:
                host = host_of(request.url)
                cause = f"a call to {host} found no such model (HTTP {reply.status})"
                self.note_fault(entry, Fault(cause, request.kind, is_outage=False))

    def _vacate(self, entry: Entry) -> None:
        self._taken.discard((entry.signature, entry.occurrence))
        if entry.rank is not None:
            self._placed[entry.request.kind] -= 1

    def _replay(self, entry: Entry, call_id: int, reply: Reply, waited_ms: float) -> Ruling:
        entry.id, entry.replayed = call_id, True
        self.terms.account.count_replayed(entry.request)
        paced = False
        if not entry.request.by_user:  # The system's clock stands still while its user thinks.
            self._note_time(entry, reply)
            if not (paced := self.paced):
                self.skipped_ms += max(0, reply.milliseconds - waited_ms)
        self.answered(entry, reply)
        return Ruling(reply, paced)

    def _note_time(self, entry: Entry, reply: Reply) -> None:
        """If live calls would have met a deadline of the case's, replays must meet it too."""
        if self.skipped_ms + reply.milliseconds > entry.patience.deadline_ms:
            self.paced, self.outran_deadline = True, self.skipped_ms > 0

    def _explain_miss(self, entry: Entry) -> None:
        """One example is enough, since a case's later requests differ because its first did."""
        book, differences = self.terms.book, self.terms.account.differences
        if differences or self.since or self._has_paid or not (place := self._place(entry)):
            return
        last = book.store.last_at(place, book.first)
        if last and (difference := first_difference(last.request, entry.request)):
            differences.append((self.name, difference))

    def _land(self, entry: Entry) -> None:
        if (flight := entry.flight) is not None:
            in_flight, entry.flight = self.terms.book.in_flight, None
            del in_flight[flight.key]
            if flight.landed is not None:
                flight.landed.set()
