"""The crashes of one run. A crash is a result, so it is kept, unless every case crashed."""

from oloproof.core.records import Status
from oloproof.core.values import count
from oloproof.plan.targets import Target


class Crashes:
    """Counts a run's crashes, and says what will become of them."""

    def __init__(self) -> None:
        self.any_answer = False
        self.ids: list[int] = []
        self._earlier = 0  # Those that this build found, and did not make.
        self._outages: set[int] = set()

    def note_outage(self, result_id: int) -> None:
        self._outages.add(result_id)

    def note(self, target: Target) -> None:
        """Count one answer, once its block is finished."""
        if (result := target.result) is None or result.id in self._outages:
            return
        if result.status == Status.OK:
            self.any_answer = True
        else:
            self.ids.append(result.id)
            self._earlier += not target.built

    def notes(self, all_dropped: bool) -> list[str]:
        if not self.ids:
            return []
        if all_dropped:
            return [
                "No case gave an answer, so the set-up is probably at fault. "
                "The next run tries them all again."
            ]
        crashes = count(len(self.ids), "crash", "crashes")
        earlier = f" ({self._earlier:,} from an earlier run)" if self._earlier else ""
        return [
            f"Kept {crashes}{earlier}. A crash is stored like an answer, until its inputs change. "
            "To run those cases again, use --retry-errors."
        ]
