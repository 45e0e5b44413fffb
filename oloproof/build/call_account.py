"""What one lane's model calls came to, and what its user should know about them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from oloproof.core.calls import NOT_A_VENDOR, REPLAY_IS_OFF, Kind, Reply, Request
from oloproof.core.money import Pricing
from oloproof.core.records import Usage
from oloproof.core.runs import CallCounts, Spend
from oloproof.core.values import count
from oloproof.providers.addresses import host_of

NO_CASE = "no case"
"""The reason for which a chat call is not replayed if nothing says which case made it."""


class CallAccount:
    """Counts one lane's replayed and paid model calls, and gathers notes about them."""

    def __init__(self, pricing: Pricing) -> None:
        self._pricing = pricing
        self._counts: Counter[str] = Counter()
        self._live: Counter[tuple[str, str]] = Counter()  # By reason and host.
        self._refused: Counter[tuple[int, str]] = Counter()  # By status and host.
        self._doubts: Counter[tuple[str, bool]] = Counter()  # By the arguments of `count_doubt`.
        self._unknown_usage = self._unfinished = 0
        self.differences: list[tuple[str, str]] = []  # A target, and where its request changed.
        self.spent: dict[str, Spend] = {}  # What no target's usage shows, by a name such as USER.
        self.saved: dict[str, Spend] = {}

    @property
    def counts(self) -> CallCounts:
        return CallCounts(**self._counts)

    def count_replayed(self, request: Request, number: int = 1) -> None:
        self._counts["other_replayed" if request.kind == Kind.LISTED else "replayed"] += number

    def count_paid(self, request: Request, reply: Reply, why_live: str) -> None:
        is_listed = request.kind == Kind.LISTED
        self._counts["other_made" if is_listed else "paid"] += 1
        self._unknown_usage += not is_listed and reply.usage.input_tokens is None
        if why_live and why_live != REPLAY_IS_OFF:
            self._live[why_live, host_of(request.url)] += 1

    def count_unfinished(self) -> None:
        self._unfinished += 1

    def count_refused(self, request: Request, reply: Reply) -> None:
        self._refused[reply.status, host_of(request.url)] += 1

    def count_doubt(self, reason: str, is_provisional: bool) -> None:
        self._doubts[reason, is_provisional] += 1

    def add_usage(self, name: str, calls: Iterable[Usage], paid: bool) -> None:
        for usage in calls:
            spend = (self.spent if paid else self.saved).setdefault(name, Spend())
            spend.targets += 1
            spend.count_call(usage, self._pricing)

    def notes(self) -> Iterator[str]:
        for (reason, host), number in self._live.items():
            calls = f"{count(number, 'call')} to {host}"
            if reason == NOT_A_VENDOR:
                yield (
                    f"{calls} cannot be replayed, because that is not a known vendor's host. If it "
                    "serves only a model, and none of your own code, set `replay: all`."
                )
            elif reason == NO_CASE:
                yield (
                    f"{calls} belonged to no running case, and cannot be replayed. Make each call "
                    "inside its case: on its thread, in its task or in a ThreadPoolExecutor."
                )
            else:
                yield f"{calls} cannot be replayed, because of {reason}."
        for (status, host), number in self._refused.items():
            yield f"{host} refused {count(number, 'model call')} with HTTP {status}."
        for (reason, is_provisional), number in self._doubts.items():
            results = count(number, "result")
            if is_provisional:
                yield (
                    f"The next run will check {results} again, with the calls replayed, because "
                    f"{reason}."
                )
            else:
                yield f"In {results}, {reason}. Use --recheck once the server is well."
        if self._unfinished:
            yield (
                f"{count(self._unfinished, 'more model call')} got no usable reply. The vendor may "
                "still charge for such a call, but it is not counted as paid."
            )
        if self._unknown_usage:
            yield (
                f"The usage of {count(self._unknown_usage, 'model call')} is unknown, because the "
                "replies gave none. If they are OpenAI streams, ask for it with `include_usage`."
            )
        if self.differences:
            target, difference = self.differences[0]
            yield f"The request in {target} differs from its last one: {difference}."
