"""The model calls of one run of a prepare step."""

import trio

from oloproof.build.call_account import CallAccount
from oloproof.build.calls.book import Book
from oloproof.build.calls.tape import Tape
from oloproof.build.calls.terms import terms_of
from oloproof.build.meter import Meter
from oloproof.core.runs import OUTSIDE
from oloproof.plan.preparation import Preparation
from oloproof.plan.targets import Target

_COMMIT_SECONDS = 0.1


class PrepareCalls:
    """Records and replays a prepare step's model calls.

    The step runs alone, so every call that its process makes is its own.
    """

    def __init__(
        self, preparation: Preparation, target: Target, meter: Meter, account: CallAccount
    ) -> None:
        self._book = book = Book(preparation.shared.evidence, meter)
        self._account = account
        terms = terms_of(target.step, preparation, book, account)
        self.tape = Tape(terms, target.name, "prepare", book.first if target.forced else 0)

    async def commit_often(self) -> None:
        while True:
            await trio.sleep(_COMMIT_SECONDS)
            self._book.store.commit()

    def close(self) -> None:
        """What was paid for is kept, even if the step failed."""
        self._book.store.commit()
        self.tape.bar_slow_replies()  # A step is not repeated, so its next run pays for them.
        self.tape.settle_faults()
        self.tape.excuse_checks()  # A step may check for a server, and then start it.
        for entry in self.tape.finished:
            if entry.is_applications:
                self._account.add_usage(OUTSIDE, [entry.usage], not entry.replayed)
