"""POST /v1/chat/completions."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from urllib.parse import quote

import trio
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from oloproof.core.live import Kind, Route
from oloproof.providers.retry import Pacer, Retrier
from oloproof.providers.transport import open_transport
from oloproof.serve.gateway.calls import Call, Provider
from oloproof.serve.gateway.canary import Canary, Patience, with_fallback
from oloproof.serve.gateway.chat import Chat, read_chat
from oloproof.serve.gateway.judging import Judging
from oloproof.serve.gateway.shadow import Shadows
from oloproof.serve.registry import Registry
from oloproof.serve.settings import Settings
from oloproof.store.live import LiveStore


class Gateway:
    def __init__(
        self,
        providers: dict[str, Provider],
        judging: Judging,
        nursery: trio.Nursery,
        registry: Registry,
        store: LiveStore,
        settings: Settings,
    ) -> None:
        self._providers = providers
        self._judging = judging
        self._nursery = nursery
        self._registry = registry
        self._store = store
        self._settings = settings
        self._shadows = Shadows(registry, judging, nursery, self._call)
        self._patience: defaultdict[tuple[Route, bool], Patience] = defaultdict(
            partial(Patience, settings.gateway["fallback_after_s"])
        )

    async def chat(self, request: Request) -> ASGIApp:
        return partial(self._answer, await read_chat(request, self._settings))

    def _call(self, route: Route, chat: Chat, measured: bool = True) -> Call:
        return Call(self._providers[route.provider], route, chat, self._settings, measured)

    async def _answer(self, chat: Chat, scope: Scope, receive: Receive, send: Send) -> None:
        live, shadow = (self._registry.active(kind, chat.route) for kind in Kind)
        canary = Canary(live, chat, self._store, self._judging) if live else None
        calls: list[Call] = []

        def ask(route: Route) -> Call:
            calls.append(self._call(route, chat, bool(live or shadow)))
            return calls[-1]

        served = None
        try:
            if canary is None:
                await (served := ask(chat.route)).begin()
            elif canary.to_candidate:
                candidate, patience = (
                    canary.live.record.candidate,
                    self._patience[chat.route, chat.streamed],
                )
                served = await with_fallback(ask(candidate), partial(ask, chat.route), patience)
            else:
                await self._patience[chat.route, chat.streamed].begin(served := ask(chat.route))
            for call in calls:
                if call is not served:
                    self._nursery.start_soon(call.close)
            await _deliver(served, receive, send)
        finally:
            # None of this waits, so a client that leaves cannot cut it short.
            if canary is not None:
                canary.count(calls[0], self._registry, self._nursery)
            if shadow is not None:
                ended = {call.route: call for call in calls if call.answered or call.failed}
                self._shadows.follow(shadow, chat, ended)
            for call in calls if served is None else [served]:
                await call.close()


async def _deliver(call: Call, receive: Receive, send: Send) -> None:
    headers = call.headers | {"x-oloproof-model": quote(str(call.route), "/:@+", errors="replace")}
    if call.streaming:
        headers |= {"content-type": "text/event-stream", "x-accel-buffering": "no"}
    else:
        headers |= {"content-type": "application/json", "content-length": str(len(call.first))}
    raw = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": call.status, "headers": raw})
    await send({"type": "http.response.body", "body": call.first, "more_body": call.streaming})
    if not call.streaming:
        return

    async def stop_when_the_client_leaves() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop_when_the_client_leaves)
        while piece := await call.more():
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        nursery.cancel_scope.cancel()
    await send({"type": "http.response.body"})


async def open_gateway(
    stack: AsyncExitStack,
    nursery: trio.Nursery,
    registry: Registry,
    store: LiveStore,
    settings: Settings,
    say: Callable[[str], None],
) -> Gateway:
    """A key that is not set is found out now, and not by the first user."""
    providers = {
        name: Provider(each, await stack.enter_async_context(open_transport(f"provider {name}")))
        for name, each in settings.providers.items()
    }
    retrier, judge = Retrier(Pacer(settings.suite.judge_concurrency), may_halt=False), None
    if settings.judge is not None:
        judge = await stack.enter_async_context(settings.judge.asking(retrier))
    judging = Judging(judge, retrier, settings, say)
    return Gateway(providers, judging, nursery, registry, store, settings)
