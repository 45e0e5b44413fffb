"""Reports the calls that litellm makes in native code, whose requests and replies cannot be seen.

Without this, a case with one such call would seem to have cost only what its other calls did.
"""

from __future__ import annotations

from typing import Any

from oloproof.apis.routes import NATIVE
from oloproof.worker.child.traffic.exchange import Exchange
from oloproof.worker.child.traffic.watcher import TrafficWatcher

_FREE_ROUTES = ("token_counter", "tokenizer")


def install(runtime: Any, watcher: TrafficWatcher) -> None:
    if not hasattr(runtime, "attempt") or not hasattr(runtime, "aattempt"):
        return
    attempt, attempt_async = runtime.attempt, runtime.aattempt

    def exchange_of(options: dict[str, Any]) -> Exchange | None:
        context = options.get("context")
        is_paid = options.get("native_call") and getattr(context, "route", "") not in _FREE_ROUTES
        url = f"litellm://{getattr(context, 'provider', '') or 'litellm'}"
        return (
            Exchange(watcher, (NATIVE, url, (), b"")) if is_paid and watcher.log.listening else None
        )

    def finish(exchange: Exchange, result: Any) -> Any:
        exchange.answered(200 if hasattr(result, "value") else 499, ())
        exchange.close(ended=True)
        return result

    def observed(*arguments: Any, **options: Any) -> Any:
        if (exchange := exchange_of(options)) is None or not exchange.ask():
            return attempt(*arguments, **options)
        with exchange:
            return finish(exchange, attempt(*arguments, **options))

    async def observed_async(*arguments: Any, **options: Any) -> Any:
        if (exchange := exchange_of(options)) is None or not await exchange.ask_async():
            return await attempt_async(*arguments, **options)
        with exchange:
            return finish(exchange, await attempt_async(*arguments, **options))

    runtime.attempt, runtime.aattempt = observed, observed_async
