"""A shadow's copy of each request, sent once the user has had their answer."""

from collections.abc import Callable

import trio

from oloproof.core.live import Phase, Route
from oloproof.core.posix import allow_many_files
from oloproof.serve.background import Background
from oloproof.serve.gateway.backlog import Backlog
from oloproof.serve.gateway.calls import Call
from oloproof.serve.gateway.chat import Chat
from oloproof.serve.gateway.judging import Judging
from oloproof.serve.registry import Live, Registry

_IN_FLIGHT = 256  # And never so many that users would find no socket left.


class Shadows:
    """Sends copies of requests to the shadows' candidates."""

    def __init__(
        self,
        registry: Registry,
        judging: Judging,
        background: Background,
        new_call: Callable[[Route, Chat], Call],
    ) -> None:
        self._registry = registry
        self._judging = judging
        self._background = background
        self._new_call = new_call
        self._backlog = Backlog()
        self._turns = trio.CapacityLimiter(min(_IN_FLIGHT, allow_many_files() // 4))

    def follow(self, live: Live, chat: Chat, baseline: Call | None, canary: Call | None) -> None:
        """A canary's request has no `baseline`, and its call may have been to this very model."""
        reusable = canary and canary.route == live.record.candidate and canary.ended
        if baseline is not None:
            live.tally.baseline.count(baseline.served())
        if live.record.status != Phase.ACTIVE:
            pass
        elif self._backlog.take(chat.size):
            # Beside a baseline that failed, any candidate would look good.
            paired = baseline if baseline and baseline.answered else None
            judged = paired if paired and self._judging.admit(live, chat) else None
            live.tally.candidate.awaited += judged is not None
            self._background.start(self._copy, live, chat, judged, canary if reusable else None)
        else:
            live.tally.dropped += 1
        self._registry.counted(live)

    async def _copy(self, live: Live, chat: Chat, baseline: Call | None, call: Call | None) -> None:
        tally = live.tally
        async with self._turns:
            if call is None and live.record.status != Phase.ROLLED_BACK:
                call = await self._ask(live, chat)
        self._backlog.give_back(chat.size)
        tally.candidate.awaited -= baseline is not None
        if call is not None:
            tally.candidate.count(call.served())
        self._registry.counted(live)
        if baseline is None:
            return
        if call is None:
            self._judging.release(live, chat)
        elif scores := await self._judging.scores(live, chat, [baseline, call]):
            old, new = scores
            tally.baseline.qualities.add(old)
            tally.candidate.qualities.add(new)
            tally.pairs.add(None if old is None or new is None else new - old)
            self._registry.counted(live)

    async def _ask(self, live: Live, chat: Chat) -> Call | None:
        """No user will give up on it, so even a stream has `timeout_s` for all of it."""
        call = self._new_call(live.record.candidate, chat)
        with trio.move_on_after(call.timeout_s) as copy:
            live.copies.add(copy)
            try:
                await call.begin()
                while await call.more():
                    pass
            finally:
                live.copies.remove(copy)
                await call.close()
        call.failed = not call.answered
        return None if live.record.status == Phase.ROLLED_BACK else call
