"""Works out the terms on which one step's model calls are replayed and paid for."""

from collections.abc import Callable
from typing import NamedTuple

from oloproof.build.call_account import CallAccount
from oloproof.build.calls.book import Book
from oloproof.core.calls import Kind, Request
from oloproof.core.canonical import digest
from oloproof.plan.preparation import FINGERPRINT, Preparation
from oloproof.plan.targets import PlannedStep
from oloproof.providers.addresses import host_of


class Refusal(NamedTuple):
    """Why a model call may not be made."""

    reason: str
    is_result: bool  # The target becomes missing. Otherwise it is left unbuilt.


class Terms(NamedTuple):
    """The settings that apply to all the model calls of one step."""

    book: Book
    account: CallAccount
    version: str  # All that enters each of its keys, an embedding's too.
    refusal: Callable[[Request], Refusal | None]  # Asked before a call is paid for.
    paced: bool = False
    remote_state: str = ""  # It enters the key of each request that `replay_also` names.
    replay_only: bool = False


def terms_of(
    step: PlannedStep, preparation: Preparation, book: Book, account: CallAccount, salt: str = ""
) -> Terms:
    """A `salt` gives every call a key that no other run has."""
    version = digest([step.action.sample_version(), salt])
    stores = [each.identity for each in step.action.workspace.prepared if each.variable]
    state = [*filter(None, (step.parts.get(FINGERPRINT), *stores))]
    is_timed = "latency_ms" in step.spec.watched
    refusal, remote_state = _refuser(preparation, book), digest(state) if state else ""
    replay_only = preparation.selection.replay_only
    return Terms(book, account, version, refusal, is_timed, remote_state, replay_only)


def _refuser(preparation: Preparation, book: Book) -> Callable[[Request], Refusal | None]:
    def refusal(request: Request) -> Refusal | None:
        if preparation.selection.replay_only:
            kind = "is not stored" if not request.why_live else "cannot be replayed"
            reason = f"a call to {host_of(request.url)} {kind}, and --replay-only pays for nothing"
            return Refusal(reason, is_result=True)
        if preparation.guard is not None and preparation.guard.has_borrowed:
            return Refusal("the baseline is not isolated, so nothing is paid for", is_result=False)
        # A service's turns cannot be replayed, so its simulated user always finishes.
        is_limited = request.kind != Kind.LISTED and not request.by_user
        if is_limited and (limit := book.meter.refusal()):
            book.over_budget(limit)
            return Refusal(limit, is_result=False)
        return None

    return refusal
