"""One request's part in a canary: its arm, the way back to the baseline, and its counts."""

import random
from collections import deque
from collections.abc import Callable
from hashlib import sha256

import trio

from oloproof.serve.background import Background
from oloproof.serve.gateway.calls import Call
from oloproof.serve.gateway.chat import Chat
from oloproof.serve.gateway.judging import Judging
from oloproof.serve.registry import Live, Registry
from oloproof.store.live import LiveStore

_LEAST_PATIENCE = 2


class Patience:
    """How long a candidate may be silent, going by how long its baseline has lately been."""

    def __init__(self, fixed: float | None) -> None:
        self._fixed = fixed
        self._waits: deque[float] = deque(maxlen=200)

    def seconds(self) -> float:
        slow = sorted(self._waits)[len(self._waits) * 95 // 100] if self._waits else 0
        return self._fixed or max(_LEAST_PATIENCE, 2 * slow)

    async def begin(self, baseline: Call) -> None:
        """A wait that is cut short counts too, so that a slow baseline earns more patience."""
        started = trio.current_time()
        try:
            await baseline.begin(until_it_speaks=True)
        finally:
            if not baseline.failed:
                self._waits.append(trio.current_time() - started)


class Canary:
    """Counts one request for a canary."""

    def __init__(
        self, live: Live, chat: Chat, store: LiveStore, judging: Judging, patience: Patience
    ) -> None:
        self.patience = patience
        self.live, self._chat, self._judging = live, chat, judging
        experiment, user = live.record.id, chat.user
        # With the id in it, other users meet the next candidate.
        drawn = sha256(f"{experiment} {user}".encode(errors="surrogatepass")).digest()
        place = random.random() if user is None else int.from_bytes(drawn[:6]) / 2**48
        self.to_candidate = 100 * place < (live.record.traffic_pct or 0)
        self._arm = live.tally.candidate if self.to_candidate else live.tally.baseline
        self._judged = judging.admit(live, chat)

        def is_first(kind: str) -> bool:
            return user is None or store.is_new(experiment, kind + drawn[8:24].hex())

        self._first, self._first_judged = is_first("any "), self._judged and is_first("judged ")
        self._awaited = self._first or self._first_judged
        self._arm.awaited += self._awaited

    def count(self, call: Call, registry: Registry, background: Background) -> None:
        """`call` is its own arm's. One that the client left has failed, if it had fallen silent."""
        if not call.ended and call.silent_for > self.patience.seconds():
            call.failed = True
        arm, served = self._arm, call.served()
        arm.awaited -= self._awaited
        arm.count(served)
        if self._first:
            arm.unit_successes.add(1 - served.failed if call.ended or call.streaming else None)
        if self._judged and call.ended:
            background.start(self._score, call, registry)
        elif self._judged:
            self._judging.release(self.live, self._chat)
        registry.counted(self.live)

    async def _score(self, call: Call, registry: Registry) -> None:
        for score in await self._judging.scores(self.live, self._chat, [call]):
            self._arm.qualities.add(score)
            if self._first_judged:
                self._arm.unit_qualities.add(score)
            registry.counted(self.live)


async def with_fallback(
    candidate: Call, ask_baseline: Callable[[], Call], patience: Patience
) -> Call:
    """The call to serve. A candidate that the baseline overtakes, despite its start, has failed."""
    failed, chosen = trio.Event(), []

    async def try_candidate() -> None:
        await candidate.begin(until_it_speaks=True)
        if candidate.failed:
            failed.set()
        else:
            chosen.append(candidate)
            nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(try_candidate)
        with trio.move_on_after(patience.seconds()):
            await failed.wait()
        await patience.begin(baseline := ask_baseline())
        if baseline.failed:
            await failed.wait()
        chosen.append(baseline)
        nursery.cancel_scope.cancel()
    candidate.failed = chosen[0] is not candidate
    return chosen[0]
