"""The gateway's routes, and the way of one chat through its experiments."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

import trio
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from oloproof.core.live import Kind, Route
from oloproof.providers.retry import Pacer, Retrier
from oloproof.providers.transport import open_transport
from oloproof.serve.api import Handler
from oloproof.serve.background import Background
from oloproof.serve.gateway.calls import Call
from oloproof.serve.gateway.canary import Canary, Patience, with_fallback
from oloproof.serve.gateway.chat import Chat, read_chat
from oloproof.serve.gateway.judging import Judging
from oloproof.serve.gateway.passing import Passing
from oloproof.serve.gateway.provider import Provider
from oloproof.serve.gateway.replying import cancel_when_the_client_leaves, start_of_reply
from oloproof.serve.gateway.shadow import Shadows
from oloproof.serve.registry import Registry
from oloproof.serve.settings import Settings
from oloproof.store.live import LiveStore


class Gateway:
    """Routes chat completions through the active experiments."""

    def __init__(
        self,
        providers: dict[str, Provider],
        judging: Judging,
        background: Background,
        registry: Registry,
        store: LiveStore,
        settings: Settings,
    ) -> None:
        self._providers = providers
        self._judging = judging
        self._background = background
        self._registry = registry
        self._store = store
        self._settings = settings
        self._shadows = Shadows(registry, judging, background, self._call)
        self._patience: defaultdict[tuple[Route, bool], Patience] = defaultdict(
            partial(Patience, settings.gateway.fallback_after_s)
        )

    def routes(self) -> dict[str, dict[str, Handler]]:
        passing = Passing(self._providers, self._settings)
        return {
            "/v1/chat/completions": {"POST": self.chat},
            "/v1/responses": {"POST": partial(passing.post, "responses")},
            "/v1/embeddings": {"POST": partial(passing.post, "embeddings")},
            "/v1/models": {"GET": passing.models},
            "/v1/models/{model:path}": {"GET": passing.model},
        }

    async def chat(self, request: Request) -> ASGIApp:
        return partial(self._answer, await read_chat(request, self._settings))

    def _call(self, route: Route, chat: Chat, measured: bool = True) -> Call:
        return Call(self._providers[route.provider], route, chat, self._settings, measured)

    async def _answer(self, chat: Chat, scope: Scope, receive: Receive, send: Send) -> None:
        live, shadow = (self._registry.active(kind, chat.route) for kind in Kind)
        canary = None
        if live is not None:
            patience = self._patience[chat.route, chat.streamed]
            canary = Canary(live, chat, self._store, self._judging, patience)
        diverted = canary is not None and canary.to_candidate
        route = live.record.candidate if live and diverted else chat.route
        calls = [own := self._call(route, chat, bool(live or shadow))]

        def ask_baseline() -> Call:
            calls.append(self._call(chat.route, chat))
            return calls[-1]

        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(cancel_when_the_client_leaves, receive, nursery.cancel_scope)
                if canary is None:
                    await own.begin()
                elif not diverted:
                    await canary.patience.begin(own)
                else:
                    served = await with_fallback(own, ask_baseline, canary.patience)
                    for call in [each for each in calls if each is not served]:
                        calls.remove(call)
                        self._background.start(call.close)
                await _deliver(calls[0], send)
                nursery.cancel_scope.cancel()
        finally:
            # Nothing here waits, so a client that leaves cannot cut it short.
            if canary is not None:
                canary.count(own, self._registry, self._background)
            if shadow is not None:
                self._shadows.follow(shadow, chat, *((None, own) if diverted else (own, None)))
            for call in calls:
                self._background.start(call.close)


async def _deliver(call: Call, send: Send) -> None:
    headers = call.headers | {"content-type": "text/event-stream"}
    if not call.streaming:
        headers |= {"content-type": "application/json", "content-length": str(len(call.first))}
    if call.dropped:
        headers["x-oloproof-dropped"] = ", ".join(sorted(call.dropped))
    # Hypercorn reports a disconnect as it ends a reply, and must not be cancelled for that.
    with trio.CancelScope(shield=not call.streaming):
        await send(start_of_reply(call.status, headers, call.route))
        await send({"type": "http.response.body", "body": call.first, "more_body": call.streaming})
    while piece := await call.more():
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    if call.streaming:
        with trio.CancelScope(shield=True):
            await send({"type": "http.response.body"})


async def open_gateway(
    stack: AsyncExitStack,
    background: Background,
    registry: Registry,
    store: LiveStore,
    settings: Settings,
    say: Callable[[str], None],
) -> Gateway:
    """Start the gateway. A key that is not set is found out now, and not by the first user."""
    providers = {}
    for name, endpoint in settings.providers.items():
        opening = open_transport(f"provider {name}", settings.suite.workspace.environ)
        providers[name] = Provider(name, endpoint, await stack.enter_async_context(opening), say)
    retrier, judge = Retrier(Pacer(settings.suite.judge_concurrency), may_halt=False), None
    if settings.judge is not None:
        judge = await stack.enter_async_context(settings.judge.asking(retrier))
    judging = Judging(judge, retrier, registry, settings, say)
    return Gateway(providers, judging, background, registry, store, settings)
