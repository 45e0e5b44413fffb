"""Scoring live answers. A prompt and its answers are only ever in memory, and only until then."""

import math
import random
from collections.abc import Callable, Sequence

import trio

from oloproof.core.live import Phase
from oloproof.core.records import Case, Failure
from oloproof.core.values import equal
from oloproof.evaluators.base import Judge
from oloproof.graph.actions import Answer
from oloproof.providers.retry import Retrier
from oloproof.serve.gateway.answers import output_of, question
from oloproof.serve.gateway.backlog import Backlog
from oloproof.serve.gateway.calls import Call
from oloproof.serve.gateway.chat import Chat
from oloproof.serve.registry import Live, Registry
from oloproof.serve.settings import Settings

_FAILURES_WHEN_DOWN = 5
_ALERT_SECONDS = 3600  # A judge that comes and goes raises no more than one alert in this time.


class Judging:
    """Has the judge score live answers."""

    def __init__(
        self,
        judge: Judge | None,
        retrier: Retrier,
        registry: Registry,
        settings: Settings,
        say: Callable[[str], None],
    ) -> None:
        self._judge = judge
        self._retrier = retrier
        self._settings = settings
        self._say = say
        self._backlog = Backlog()
        self._turns = trio.CapacityLimiter(retrier.pacer.most)
        self._registry = registry
        self._failures = 0  # Since it last gave a score.
        self._alerted: dict[Live, float] = {}

    def admit(self, live: Live, chat: Chat) -> bool:
        """Whether this request will be scored. If so, call `release` or `scores` for it."""
        if self._judge is None or random.random() >= self._settings.gateway.quality_sample:
            return False
        # Each score that a judge fails to give widens the interval, so one that is down gets few.
        if (self._retrier.failing and self._backlog.requests) or not self._backlog.take(chat.size):
            live.tally.unjudged += 1
            return False
        live.judging += 1
        return True

    def release(self, live: Live, chat: Chat) -> None:
        live.judging -= 1
        self._backlog.give_back(chat.size)

    async def scores(self, live: Live, chat: Chat, calls: Sequence[Call]) -> list[float | None]:
        """From 0 to 1, None where the judge failed, and none at all after a rollback.

        A failed call scores 0. It waits its turn like the rest, or zeros would be counted first.
        """
        try:
            async with self._turns:
                if live.record.status == Phase.ROLLED_BACK:
                    return []
                scores: list[float | None] = []
                for call in calls:
                    same = scores and equal(*(output_of(c.transcript) for c in (call, calls[0])))
                    if call.failed:
                        scores.append(0)
                    else:
                        scores.append(scores[0] if same else await self._score(live, chat, call))
                return scores
        finally:
            self.release(live, chat)

    async def _score(self, live: Live, chat: Chat, call: Call) -> float | None:
        assert self._judge is not None
        mask = self._settings.suite.workspace.secrets.mask
        case = Case("", mask(question(chat.body)), None, {}, None, "", "", "")
        outcome = await self._judge(Answer(case, mask(output_of(call.transcript)), {}))
        if failure := outcome.failure:
            self._note_failure(live, failure)
            return None
        self._failures, self._registry.judge_failure, scores = 0, "", outcome.artifacts or {}
        return float(
            sum(scores[name] * share for name, share in self._settings.weights.items()) / 100
        )

    def _note_failure(self, live: Live, failure: Failure) -> None:
        cause = self._settings.suite.workspace.secrets.mask(failure.group or failure.cause)
        if not self._failures:
            self._say(f"The judge failed: {cause}. {failure.hint}")
        self._failures += 1
        if self._failures < _FAILURES_WHEN_DOWN and not (failure.fatal or failure.down):
            return
        self._registry.judge_failure = cause = " ".join(cause.split())[:200].rstrip(".")
        if trio.current_time() >= self._alerted.get(live, -math.inf) + _ALERT_SECONDS:
            self._alerted[live] = trio.current_time()
            text = f"the judge is down, so a drop in quality would go unnoticed. It said: {cause}."
            self._registry.alert(live, f"{live.record.name}: {text}")
