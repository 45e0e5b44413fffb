"""The routes under /v1, but for chat completions."""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from oloproof.core.live import Actor, Constraints
from oloproof.serve import floopy, openapi
from oloproof.serve.access import actor_of, require_confirmation
from oloproof.serve.alerts import Alerts
from oloproof.serve.documents import Document, experiment_document, results_document, state_document
from oloproof.serve.messages import Refusal, as_json, read_object
from oloproof.serve.offline import Offline
from oloproof.serve.paging import Paging, list_experiments
from oloproof.serve.registry import Live, Registry
from oloproof.store.live import LiveStore, Log

Handler = Callable[[Request], Awaitable[ASGIApp]]
_RESULTS_SECONDS = 30
_UUID4 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")


class Api:
    """The handlers of the HTTP API."""

    def __init__(
        self, registry: Registry, store: LiveStore, alerts: Alerts, offline: Offline
    ) -> None:
        self.registry = registry
        self.store = store
        self.alerts = alerts
        self.offline = offline
        self._results: dict[str, tuple[str, float, Document]] = {}

    def routes(self) -> dict[str, dict[str, Handler]]:
        registry, one = self.registry, "/v1/experiments/{id}"
        return {
            "/healthz": {"GET": _health},
            "/v1/openapi.json": {"GET": _description},
            "/v1/experiments": {"GET": self._list, "POST": self._create},
            one: {"GET": self._show},
            f"{one}/activate": {"POST": partial(self._change, registry.activate)},
            f"{one}/complete": {"POST": partial(self._change, registry.complete)},
            f"{one}/rollback": {"POST": partial(self._change, registry.rollback)},
            f"{one}/results": {"GET": self._show_results},
            f"{one}/state": {"GET": self._show_state},
            "/v1/constraints": {
                "GET": self._show_constraints,
                "PUT": self._constrain,
                "PATCH": self._constrain,
            },
            "/v1/alerts": {"GET": self._list_alerts},
            "/v1/alerts/read": {"POST": self._read_alerts},
            "/v1/audit": {"GET": self._list_audit},
            "/v1/builds": {"POST": self._start_build},
            "/v1/builds/{id}": {"GET": self._show_build},
            "/v1/builds/{id}/cancel": {"POST": self._cancel_build},
        }

    def named(self, request: Request) -> Live:
        if (live := self.registry.all.get(_id(request))) is None:
            raise Refusal(404, "not_found", "No experiment has this id.")
        return live

    def log(self, name: Log, query: Mapping[str, str]) -> Document:
        paging = Paging(query)
        entries = self.store.entries(name, paging.before, paging.limit + 1)
        return paging.page([(entry["id"], entry) for entry in entries])

    async def _list(self, request: Request) -> Response:
        page = list_experiments(self.registry, request.query_params)
        items = [experiment_document(live, self.registry) for live in page["items"]]
        return as_json(page | {"items": items})

    async def _create(self, request: Request) -> Response:
        actor, body = _confirmed(request), await read_object(request)
        if floopy.is_its_body(body):
            openapi.check(body, "NewExperimentByRules")
            body = floopy.as_our_body(body)
        openapi.check(body, "NewExperiment")
        return as_json(experiment_document(self.registry.create(body, actor), self.registry), 201)

    async def _show(self, request: Request) -> Response:
        return as_json(experiment_document(self.named(request), self.registry))

    async def _change(self, change: Callable[[Live, Actor], None], request: Request) -> Response:
        actor = _confirmed(request)
        change(self.named(request), actor)
        return await self._show(request)

    async def _show_results(self, request: Request) -> Response:
        live, now = self.named(request), trio.current_time()
        status, until, results = self._results.get(live.record.id, ("", now, {}))
        if status != live.record.status or now >= until:
            results = results_document(live, self.registry.constraints.max_regression)
            self._results[live.record.id] = (live.record.status, now + _RESULTS_SECONDS, results)
        return as_json(results)

    async def _show_state(self, request: Request) -> Response:
        return as_json(state_document(self.named(request), self.registry))

    async def _show_constraints(self, request: Request) -> Response:
        found = self.registry.constraints
        return as_json(found._asdict() | {"max_regression": {"value": found.max_regression}})

    async def _constrain(self, request: Request) -> Response:
        actor, body = actor_of(request), await read_object(request)
        openapi.check(body, "Constraints")
        if body.get("max_regression"):
            body["max_regression"] = body["max_regression"]["value"]
        if request.method == "PATCH":
            body = self.registry.constraints._asdict() | body
        given: dict[str, Any] = {name: value for name, value in body.items() if value is not None}
        self.registry.constrain(Constraints(**given), actor)
        return await self._show_constraints(request)

    async def _list_alerts(self, request: Request) -> Response:
        unread = await self.alerts.unread(request.user.name)
        return as_json(self.log("alerts", request.query_params) | {"unread": unread})

    async def _read_alerts(self, request: Request) -> Response:
        openapi.check(body := await read_object(request), "AlertsRead")
        self.alerts.mark_read(request.user.name, body["up_to"])
        return as_json({"unread": await self.alerts.unread(request.user.name)})

    async def _list_audit(self, request: Request) -> Response:
        return as_json(self.log("audit", request.query_params))

    async def _start_build(self, request: Request) -> Response:
        actor, body = _confirmed(request), await read_object(request)
        openapi.check(body, "NewBuild")
        build = await self.offline.start(body)
        self.registry.audit("build.start", actor, None, build.id)
        return as_json(build.document(), 201)

    async def _show_build(self, request: Request) -> Response:
        return as_json(self.offline.named(_id(request)).document())

    async def _cancel_build(self, request: Request) -> Response:
        actor, build = _confirmed(request), self.offline.named(_id(request))
        if build.cancel():
            self.registry.audit("build.cancel", actor, None, build.id)
        return as_json(build.document())


async def _health(request: Request) -> Response:
    return as_json({"status": "ok"})


async def _description(request: Request) -> Response:
    return as_json(openapi.description())


def _confirmed(request: Request) -> Actor:
    require_confirmation(request)
    return actor_of(request)


def _id(request: Request) -> str:
    if not _UUID4.fullmatch(given := str(request.path_params["id"]).lower()):
        raise Refusal(400, "invalid_id", "id must be a UUID of version 4.")
    return given
