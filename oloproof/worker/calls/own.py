"""The calls that oloproof makes for a `chat` system or a simulated user, which replay too."""

from collections.abc import Awaitable, Callable
from time import perf_counter

import trio

from oloproof.core.calls import Patience, Replay, ReplayPolicy
from oloproof.core.canonical import compact
from oloproof.core.records import Failure, Outcome
from oloproof.core.secrets import Secrets
from oloproof.core.values import parse_json
from oloproof.providers.transport import Reply, Request
from oloproof.worker.calls.headers import routing_of
from oloproof.worker.calls.observer import WITHDRAWN, Observer, Received
from oloproof.worker.calls.tape import CURRENT_TAPE

_JSON = "application/json"


class OwnCalls:
    """Records and replays oloproof's own model calls.

    The config declares these servers to be models, so any host's replies are replayed.
    """

    def __init__(self, policy: ReplayPolicy, secrets: Secrets, by_user: bool = False) -> None:
        mode = Replay.NONE if policy.mode == Replay.NONE else Replay.ALL
        self._observer = Observer(ReplayPolicy(mode), secrets)
        self._by_user = by_user

    async def send(self, sent: Request, send: Callable[[Request], Awaitable[Outcome]]) -> Outcome:
        """Gives what `send` would give, and calls it only if the reply is not stored."""
        headers, tape, started = (*sent.headers.items(),), CURRENT_TAPE.get(), perf_counter()
        request = self._observer.request(sent.method, sent.url, headers, compact(sent.body))
        if request is None:
            return await send(sent)
        request = request._replace(
            by_user=self._by_user, routing=routing_of(headers, every_header=True)
        )
        number = tape.open(request, Patience(total_ms=sent.timeout_s * 1000, is_async=True))
        ruling = await tape.ruling(number)
        if ruling.refusal:
            return Outcome(failure=Failure(ruling.refusal, transient=True))
        if stored := ruling.reply:
            if ruling.paced:
                await trio.sleep(max(0, started + stored.milliseconds / 1000 - perf_counter()))
            latency_ms = round((perf_counter() - started) * 1000, 3)
            return Outcome(
                Reply(stored.body, parse_json(stored.body), _JSON), latency_ms=latency_ms
            )
        received = WITHDRAWN  # The caller itself reports a failure.
        try:
            if (outcome := await send(sent)).failure is None:
                text, took = outcome.value.text, outcome.latency_ms or 0
                marks = [[took, 0], [took, len(text.encode())]]
                received = Received(200, [("content-type", _JSON)], text, marks, ended=True)
        finally:
            reply = self._observer.reply(request, received)
            tape.finish(number, self._observer.reply(request, WITHDRAWN) if reply.outage else reply)
        return outcome
