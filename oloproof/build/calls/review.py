"""Decides whether an answer may have been shaped by trouble that its own calls do not show."""

from collections.abc import Collection

from oloproof.build.call_account import CallAccount
from oloproof.build.calls.breakers import Outages
from oloproof.build.calls.model_lists import ModelLists
from oloproof.build.calls.tape import Tape
from oloproof.build.calls.tapes import LazyTape
from oloproof.core.records import NOTHING_SEEN, Outcome


class Review:
    """Reviews each outcome of one step.

    An answer that skipped a service during its outage is missing. One that is only in doubt is
    provisional: it counts in this run, and the next run builds it again.
    """

    def __init__(self, model_lists: ModelLists, running: Collection[LazyTape]) -> None:
        self._model_lists = model_lists
        self._running = running
        self.outages = Outages()

    def model_failed(self, model: str, is_refusal: bool) -> None:
        self.outages.note(model, is_refusal, (each.made for each in self._running if each.made))

    def of(
        self, outcome: Outcome, tape: Tape | None, started: int, account: CallAccount
    ) -> Outcome:
        if outcome.failure is not None and outcome.failure.is_outage:
            return outcome
        if failure := self.outages.failure_of(tape, outcome, started):
            return outcome._replace(value=None, failure=failure)
        if not (doubt := self._doubt(outcome, tape, started)):
            return outcome
        account.count_doubt(doubt, is_provisional := _can_be_replayed(outcome, tape))
        if not is_provisional:
            return outcome
        observed = (outcome.observed or NOTHING_SEEN)._replace(is_provisional=True)
        return outcome._replace(observed=observed)

    def _doubt(self, outcome: Outcome, tape: Tape | None, started: int) -> str:
        if outcome.failure is not None:
            return ""
        if tape is not None and tape.met_odd_refusal:
            return "your code went on after a model refused a call"
        if self.outages.may_be_remembered(tape, outcome, started):
            return "your code may have remembered that a model had failed"
        if not (tape and tape.has_heard_a_chat) and self._model_lists.may_lack_the_model():
            return "your code listed the models, and then used none"
        return ""


def _can_be_replayed(outcome: Outcome, tape: Tape | None) -> bool:
    """If not, building it again would take new samples, and a failure could pass by luck."""
    if outcome.observed is not None and outcome.observed.is_partial:
        return False
    return tape is None or all(entry.key for entry in tape.finished if entry.is_applications)
