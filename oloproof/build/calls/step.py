"""Calls one step's action for each target, with a tape for the model calls that it makes."""

from typing import Any

from oloproof.build.backend import Call
from oloproof.build.calls.book import Book
from oloproof.build.calls.copies import Copies
from oloproof.build.calls.outcomes import bill_of, completed
from oloproof.build.calls.review import Review
from oloproof.build.calls.tape import Tape
from oloproof.build.calls.tapes import LazyTape, OutsideTape, TargetTape
from oloproof.build.calls.terms import Terms, terms_of
from oloproof.build.cells import with_usage
from oloproof.build.lane import Lane
from oloproof.core.calls import Reply
from oloproof.core.canonical import digest
from oloproof.core.records import Cell, Outcome, Status
from oloproof.core.runs import OUTSIDE
from oloproof.plan.targets import PlannedStep, Target
from oloproof.worker.calls.tape import CURRENT_TAPE


class StepCalls:
    """Calls one step's action, and records the model calls that it makes.

    An evaluator serves every lane, and each of its targets is built on its own lane's terms.
    """

    def __init__(self, step: PlannedStep, lane: Lane, book: Book) -> None:
        self._step = step
        self._lane = lane
        self._book = book
        self._copies = Copies(lane.plan)
        self._has_tapes = False
        self._running: set[LazyTape] = set()
        self._review = Review(book.model_lists, self._running)
        selection = lane.plan.selection
        self.outside = OutsideTape(
            self._terms(lane),
            book.first if selection.force and selection.whole else 0,
            self._running,
        )
        # Once it has, the budget counts its calls and not its targets.
        self.has_seen_calls = False

    async def call(
        self, call: Call, argument: Any, target: Target, lane: Lane, is_reserved: bool
    ) -> Outcome | None:
        """Call the action for one target. Gives None if the build stopped first."""
        lazy = LazyTape(self, target, lane, is_reserved)
        CURRENT_TAPE.set(lazy)
        self._running.add(lazy)
        started = self._review.outages.now
        try:
            outcome = await call(argument)
            while lazy.made and outcome and self._must_repeat(lazy.made, outcome, lane):
                lazy.made.rewind(0)
                outcome = await call(argument)
        finally:
            self._running.discard(lazy)
            if lazy.made:
                lazy.made.close()
        given = outcome
        if lazy.made or lazy.is_partial or self.outside.faults or self.outside.refusal:
            outcome = self._concluded(lazy, outcome)
        else:
            self._book.meter.count_unobserved(outcome, is_reserved)
        if not (given and (self._has_tapes or self.outside.position)):
            return outcome
        self._review.outages.learn(lazy.made, given, started)
        return outcome and self._review.of(outcome, lazy.made, started, lane.account)

    def close(self) -> None:
        self.outside.close()
        kept = [entry.id for entry in self.outside.finished if entry.id and entry.key]
        if ids := [*kept, *self._book.model_lists.ids]:
            self._book.store.note_at_import(self._step.logs.recorded, ids)

    def _concluded(self, lazy: LazyTape, outcome: Outcome | None) -> Outcome | None:
        tape, meter = lazy.tape, self._book.meter
        tape.refusal = tape.refusal or self.outside.refusal
        paid = [entry.usage for entry in tape.paid if entry.is_applications]
        if outcome is None or (tape.refusal is not None and not tape.refusal.is_result):
            meter.count_unobserved(None, lazy.is_reserved)
            tape.terms.account.add_usage(OUTSIDE, paid, paid=True)
            return None
        tape.faults |= self.outside.faults
        tape.settle_faults()
        if any(entry.is_applications for entry in (*tape.finished, *tape.paid)):
            bill = lazy.target.bill = bill_of(outcome.usage, tape)
            meter.correct(paid, bill.paid)
        else:
            meter.count_unobserved(outcome, lazy.is_reserved)
        return completed(outcome, tape, lazy.is_partial)

    def _must_repeat(self, tape: Tape, outcome: Outcome, lane: Lane) -> bool:
        """Whether replays gave the target an outcome that live calls would not have given it."""
        selection, book = lane.plan.selection, self._book
        if tape.refusal is not None:
            return False
        if tape.bar_slow_replies():
            return True
        replayed = [entry.id or 0 for entry in tape.finished if entry.replayed]
        is_retried = selection.retry_errors and outcome.failure is not None and not tape.outage
        is_old = bool(replayed) and min(replayed) < book.first and not selection.replay_only
        if is_old and (is_retried or tape.met_expired_id):
            tape.since = book.first
            return True
        if (
            tape.skipped_ms
            and tape.skipped_ms + (outcome.latency_ms or 0) > self._step.time_limit_ms
        ):
            was_paced, tape.paced = tape.paced, True
            return tape.outran_deadline or not was_paced
        return tape.outran_deadline

    def new_tape(self, target: Target, lane: Lane) -> Tape:
        """Make the tape for one target.

        An evaluator's target may stand for several cases, so only the input is in its scope.
        """
        self._has_tapes = True
        selection, terms = lane.plan.selection, self._terms(lane)
        subject = [self._step.spec.product.name, target.case.input_digest]

        def scope_of_copy(number: int) -> str:
            return digest([*subject, number, target.replicate])

        if self._step.gives_answer:
            scope = scope_of_copy(self._copies.number(target, terms.version, scope_of_copy))
        else:
            scope = digest(subject)
        is_retried = selection.retry_errors and bool(target.replaces) and not target.forced
        afresh = (selection.force and target.forced) or (is_retried and not selection.replay_only)

        def user_spent(reply: Reply) -> None:
            cell = with_usage(Cell(Status.OK), [reply.usage], lane.plan.graph.pricing)
            lane.reporter.listener.user_spent(cell)

        since = self._book.first if afresh else 0
        tape = TargetTape(terms, target.name, scope, since, user_spent, self._review.model_failed)
        seen = map(lane.plan.evidence.results.observed, target.replaces)
        tape.vouched = {call for each in seen if each for call in each.calls}
        return tape

    def _terms(self, lane: Lane) -> Terms:
        salt = lane.run.id if lane.plan.selection.fresh else ""
        return terms_of(self._step, lane.plan.preparation, self._book, lane.account, salt)
