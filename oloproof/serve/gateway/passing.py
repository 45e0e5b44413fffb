"""The routes that the gateway only passes on: models, embeddings and Responses."""

from collections.abc import Mapping
from functools import partial

import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from oloproof.apis.events import encoded
from oloproof.apis.shapes import Data, objects
from oloproof.core.live import Route
from oloproof.core.values import ABSENT, as_text, lookup, parse_json
from oloproof.providers.transport import Broken
from oloproof.serve.gateway.chat import MAX_BODY, route_of
from oloproof.serve.gateway.provider import Provider, passed_on, unreachable
from oloproof.serve.gateway.replying import cancel_when_the_client_leaves, start_of_reply
from oloproof.serve.messages import Refusal, as_json, parse_object, read_body
from oloproof.serve.settings import Settings

_LIST_SECONDS = 10


class Passing:
    """Passes requests on to a provider. They take part in no experiment."""

    def __init__(self, providers: Mapping[str, Provider], settings: Settings) -> None:
        self._providers = providers
        self._settings = settings

    async def post(self, path: str, request: Request) -> ASGIApp:
        body = parse_object(await read_body(request, MAX_BODY))
        route = route_of(body.get("model"), self._settings)
        if self._providers[route.provider].translated:
            message = (
                f"Anthropic's API has no /v1/{path}. Use chat completions, or another provider."
            )
            raise Refusal(400, "untranslatable", message)
        return partial(self._relay, route, path, body | {"model": route.model})

    async def models(self, request: Request) -> Response:
        return as_json({"object": "list", "data": await self._listed([*self._providers])})

    async def model(self, request: Request) -> Response:
        route = route_of(request.path_params["model"], self._settings)
        for each in await self._listed([route.provider]):
            if each["id"] == str(route):
                return as_json(each)
        raise Refusal(404, "model_not_found", f"{route.provider} lists no such model.")

    async def _listed(self, names: list[str]) -> list[Data]:
        """Each as PROVIDER/MODEL. A provider that does not answer is left out, unless all are."""
        found: dict[str, list[Data]] = {}
        with trio.move_on_after(_LIST_SECONDS):
            async with trio.open_nursery() as nursery:
                for name in names:
                    nursery.start_soon(self._list, name, found)
        if names and not found:
            message = (
                f"No list of models came from {', '.join(names)}. Check the address and the key."
            )
            raise Refusal(502, "provider_error", message)
        return [model for name in names for model in found.get(name, ())]

    async def _list(self, name: str, found: dict[str, list[Data]]) -> None:
        provider = self._providers[name]
        exchange = provider.exchange(
            "GET", ABSENT, "models?limit=1000" if provider.translated else "models"
        )
        try:
            with exchange.in_time():
                response, body = await exchange.begin(), await exchange.whole()
        except Broken:
            return
        finally:
            await exchange.close()
        if response.is_success:
            found[name] = [
                {"object": "model", "created": 0, "owned_by": name}
                | each
                | {"id": f"{name}/{as_text(each.get('id'))}"}
                for each in objects(lookup(parse_json(body.decode(errors="replace")), ["data"]))
            ]

    async def _relay(
        self, route: Route, path: str, body: Data, scope: Scope, receive: Receive, send: Send
    ) -> None:
        exchange = self._providers[route.provider].exchange("POST", body, path)
        broken, has_begun = None, False
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_when_the_client_leaves, receive, nursery.cancel_scope)
            try:
                with exchange.in_time():
                    response = await exchange.begin()
                    kind = response.headers.get("content-type", "application/json")
                    streams = response.is_success and "event-stream" in kind
                    whole = b"" if streams else await exchange.whole()
                if not response.is_success:  # An error may quote the provider's key.
                    whole = self._masked(whole)
                headers = passed_on(response.headers) | {"content-type": kind}
                await send(start_of_reply(response.status_code, headers, route))
                has_begun = True
                while streams:
                    with exchange.in_time():
                        streams = bool(piece := await exchange.receive())
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            except Broken as error:
                broken = unreachable(error)
                whole = b"\n\n" + encoded(broken.document() | {"type": "error"})
            finally:
                await exchange.close()
            if has_begun:
                with trio.CancelScope(shield=True):
                    await send({"type": "http.response.body", "body": whole})
            nursery.cancel_scope.cancel()
        if broken is not None and not has_begun:
            raise broken

    def _masked(self, body: bytes) -> bytes:
        return str(
            self._settings.suite.workspace.secrets.mask(body.decode(errors="replace"))
        ).encode()
