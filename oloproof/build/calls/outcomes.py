"""Completes an outcome with what its tape saw: usage, latency, and any outage that was hidden."""

from collections.abc import Iterable, Sequence

from oloproof.build.calls.entries import Entry
from oloproof.build.calls.tape import Tape
from oloproof.core.calls import Kind
from oloproof.core.records import NOTHING_SEEN, Bill, Failure, Observed, Outcome, Usage

_SWALLOWED = (
    "No retry of that very request succeeded, so your code's answer is not counted. Run again."
)
_NO_MODEL = "Your code caught the error, so its answer is not counted. Check the model's name."
_NOT_STORED = (
    "Run once without --replay-only, where the API keys are set. That cannot help with a call "
    "that your code cancels or cuts short, since such a call is never stored."
)
_REPLAYED = "Its model calls were replayed, and --retry-errors samples them afresh."


def completed(outcome: Outcome, tape: Tape, is_partial: bool = False) -> Outcome:
    """Add the tape's usage, latency and outages to an outcome.

    It `is_partial` if a call that belonged to no case was made meanwhile.
    """
    finished = tape.finished
    own = [entry for entry in finished if entry.is_applications]
    is_partial = is_partial or tape.has_open_call or (outcome.observed or NOTHING_SEEN).is_partial
    observed = Observed(
        _ids(entry for entry in finished if not entry.request.by_user),
        _ids(entry for entry in finished if entry.request.by_user),
        sorted({entry.model for entry in own if entry.model}),
        sum(entry.key is not None for entry in finished if entry.request.kind != Kind.LISTED),
        any(entry.request.is_chat for entry in own),
        is_partial or any(entry.request.kind == Kind.UNREAD for entry in own),
        tape.skipped_ms > 0,
    )
    usage = outcome.usage or (*(entry.usage for entry in own), *([Usage()] if is_partial else ()))
    latency_ms = outcome.latency_ms
    if latency_ms is not None:
        latency_ms = round(latency_ms + tape.skipped_ms, 3)
    failure = _failure(outcome.failure, tape)
    value = None if failure else outcome.value
    return outcome._replace(
        value=value, failure=failure, usage=usage, latency_ms=latency_ms, observed=observed
    )


def bill_of(reported: Sequence[Usage], tape: Tape) -> Bill:
    """The usage that the code itself `reported` stands, wherever it can be matched to the calls."""
    own = [entry for entry in tape.finished if entry.is_applications]
    paid = [entry for entry in tape.paid if entry.is_applications]
    replayed = [entry.usage for entry in own if entry.replayed]
    if reported and not replayed:
        return Bill(reported, ())
    if reported and len(reported) == len(own) and {*paid} <= {*own}:
        pairs = [*zip(own, reported, strict=True)]
        return Bill(*([u for e, u in pairs if e.replayed == side] for side in (False, True)))
    if reported and not paid and len(reported) < len(own):
        return Bill((), reported)
    return Bill([*(entry.usage for entry in paid), *reported[len(own) :]], replayed)


def _failure(failure: Failure | None, tape: Tape) -> Failure | None:
    if tape.refusal is not None:
        return Failure(tape.refusal.reason, hint=_NOT_STORED, transient=True)
    if (cause := tape.outage) and not (failure and failure.is_outage):
        if failure is None:
            return Failure(cause, hint=_SWALLOWED, transient=True)
        return Failure(cause, failure.detail, "Run again when the service is back.", transient=True)
    if tape.faults and failure is None:
        return Failure(next(iter(tape.faults.values())).cause, hint=_NO_MODEL, transient=True)
    if failure is not None and any(e.replayed and not e.request.by_user for e in tape.finished):
        return failure._replace(hint=f"{failure.hint} {_REPLAYED}".strip())
    return failure


def _ids(entries: Iterable[Entry]) -> list[int]:
    """A call that was dropped before any reply came had no part in the answer."""
    return [entry.id for entry in entries if entry.id is not None and not entry.is_unheard]
