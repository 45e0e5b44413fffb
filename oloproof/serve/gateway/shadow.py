"""A shadow's copy of each request, sent once the user has had their answer."""

from collections.abc import Callable

import trio

from oloproof.core.live import Phase, Route
from oloproof.serve.gateway.backlog import Backlog
from oloproof.serve.gateway.calls import Call
from oloproof.serve.gateway.chat import Chat
from oloproof.serve.gateway.judging import Judging
from oloproof.serve.registry import Live, Registry

_IN_FLIGHT = 256


class Shadows:
    def __init__(
        self,
        registry: Registry,
        judging: Judging,
        nursery: trio.Nursery,
        new_call: Callable[[Route, Chat], Call],
    ) -> None:
        self._registry = registry
        self._judging = judging
        self._nursery = nursery
        self._new_call = new_call
        self._backlog = Backlog()
        self._turns = trio.CapacityLimiter(_IN_FLIGHT)

    def follow(self, live: Live, chat: Chat, ended: dict[Route, Call]) -> None:
        """`ended` has the calls made for the user. A canary may have asked this very candidate."""
        baseline = ended.get(live.record.baseline)
        if baseline is not None:
            live.tally.baseline.count(baseline.served())
        if live.record.status != Phase.ACTIVE:
            pass
        elif self._backlog.take(chat.size):
            # Beside a baseline that failed, any candidate would look good.
            paired = baseline if baseline and baseline.answered else None
            judged = paired if paired and self._judging.admit(live, chat) else None
            live.tally.candidate.awaited += judged is not None
            self._nursery.start_soon(
                self._copy, live, chat, judged, ended.get(live.record.candidate)
            )
        else:
            live.tally.dropped += 1
        self._registry.counted(live)

    async def _copy(self, live: Live, chat: Chat, baseline: Call | None, call: Call | None) -> None:
        tally = live.tally
        async with self._turns:
            if call is None and live.record.status != Phase.ROLLED_BACK:
                call = await self._ask(live.record.candidate, chat)
        self._backlog.give_back(chat.size)
        tally.candidate.awaited -= baseline is not None
        if call is not None:
            tally.candidate.count(call.served())
        self._registry.counted(live)
        if baseline is None:
            return
        if call is None:
            self._judging.release(chat)
        elif scores := await self._judging.scores(live, chat, [baseline, call]):
            old, new = scores
            tally.baseline.qualities.add(old)
            tally.candidate.qualities.add(new)
            tally.pairs.add(None if old is None or new is None else new - old)
            self._registry.counted(live)

    async def _ask(self, route: Route, chat: Chat) -> Call:
        call = self._new_call(route, chat)
        try:
            await call.begin()
            while await call.more():
                pass
        finally:
            await call.close()
        return call
