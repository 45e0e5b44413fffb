"""What all the tapes of one build share: the store, the budget, and the calls in flight."""

from collections.abc import Callable

from oloproof.build.calls.entries import Flight
from oloproof.build.calls.model_lists import ModelLists
from oloproof.build.meter import Meter
from oloproof.store.evidence import Evidence


class Book:
    """The state that all model calls of one build share."""

    def __init__(
        self, evidence: Evidence, meter: Meter, over_budget: Callable[[str], None] = lambda _: None
    ) -> None:
        """`over_budget` hears the reason whenever the budget refuses a call."""
        self.store = evidence.calls
        self.next_result = evidence.results.next_id()  # `clean` dates a call by this.
        self.meter = meter
        self.over_budget = over_budget
        self.first = self.store.begin_build()  # This build's own calls start at this id.
        self.in_flight: dict[str, Flight] = {}
        self.resampled: set[str] = set()  # The keys of the chat calls that were sampled afresh.
        self.model_lists = ModelLists(self.store, self.next_result)
        self._evidence = evidence

    def retire_superseded(self) -> None:
        """Stop reusing the results whose model calls were sampled again.

        An undone edit must not bring back a result whose samples have been replaced.
        """
        if self.resampled and self.store.retire_users(self.resampled, self.first):
            self._evidence.next_generation()
