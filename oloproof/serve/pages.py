"""The dashboard. Pages only read: their script makes every change through the API."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote

import trio
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from oloproof.core.experiments import PRESETS
from oloproof.core.live import Kind, Phase
from oloproof.report import html
from oloproof.serve.access import Access
from oloproof.serve.api import Api, Handler
from oloproof.serve.documents import state_document
from oloproof.serve.listings import list_offline, list_runs
from oloproof.serve.messages import SMALL_BODY, Refusal, read_body
from oloproof.serve.overview import standings, suite_holding
from oloproof.serve.paging import FILTERS, list_experiments
from oloproof.serve.settings import Settings

_TEMPLATES = Path(__file__).with_name("templates")
_NO_ELSEWHERE = "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"


class Pages:
    """The handlers of the dashboard's pages."""

    def __init__(self, api: Api, access: Access, settings: Settings) -> None:
        self._api = api
        self._access = access
        self._config = settings.suite.top.document.path
        self._suites = settings.suites
        style = html.part("page.css") + html.part("dashboard.css", _TEMPLATES)
        script = html.part("widgets.js") + html.part("dashboard.js", _TEMPLATES)
        own = {
            name: html.part(f"{name}.js", _TEMPLATES)
            for name in ("live", "forms", "offline", "sign_in")
        }
        scripts = own | {"record": html.record_script()}
        policy = html.content_policy(style, script, *scripts.values())
        self._headers = {
            "content-security-policy": f"{policy}; {_NO_ELSEWHERE}",
            "referrer-policy": "same-origin",
        }
        self._templates = Environment(
            loader=FileSystemLoader([_TEMPLATES, html.FOLDER]),
            autoescape=True,
            undefined=StrictUndefined,
            auto_reload=False,
        )
        self._templates.globals |= {
            "style": style,
            "script": script,
            "scripts": scripts,
            "project": settings.suite.options.project,
            "suites": [*settings.suites],
            "providers": [*settings.providers],
            "models": [*settings.suite.pricing.per_million],
            "judged": settings.judge is not None,
        }

    def routes(self) -> dict[str, dict[str, Handler]]:
        return {
            "/login": {"GET": self._sign_in, "POST": self._sign_in},
            "/logout": {"POST": self._sign_out},
            "/": {"GET": self._runs},
            "/records/{name}": {"GET": self._record},
            "/experiments": {"GET": self._offline},
            "/builds/{id}": {"GET": self._build},
            "/live": {"GET": self._live_list},
            "/live/new": {"GET": self._live_form},
            "/live/{id}": {"GET": self._live},
            "/constraints": {"GET": self._constraints},
            "/alerts": {"GET": self._alerts},
            "/audit": {"GET": self._audit},
        }

    def refused(self, request: Request, refusal: Refusal) -> Response:
        if refusal.code == "invalid_id":
            refusal = Refusal(404, "not_found", "Nothing has this address. It may be cut short.")
        if refusal.status == 401:
            asked = f"{quote(request.scope['path'])}?{request.query_params}".removesuffix("?")
            back = asked if request.method == "GET" else "/"
            return self._page("sign_in", request, 401, wrong=False, back=back)
        return self._page("refusal", request, refusal.status, refusal=refusal)

    def _page(self, name: str, request: Request, status: int = 200, **facts: Any) -> Response:
        template = self._templates.get_template(f"{name}.jinja")
        text = template.render(user=request.scope.get("user"), query=request.query_params, **facts)
        return Response(text.encode(errors="backslashreplace"), status, self._headers, "text/html")

    async def _sign_in(self, request: Request) -> Response:
        """Only a key that the server made comes by link. A lasting one would stay in histories."""
        form = {"key": [(request.query_params.get("key", "") if self._access.made_key else "")]}
        if request.method == "POST":
            form = parse_qs((await read_body(request, SMALL_BODY)).decode(errors="replace"))
        [key, *_], [back, *_] = form.get("key", [""]), form.get("back", ["/"])
        if (cookie := self._access.sign_in(key)) is None:
            return self._page("sign_in", request, 401, wrong=bool(key), back=back)
        self._access.sign_out(request)
        response = RedirectResponse("/" + quote(back.lstrip("/"), safe="/?&=%+"), 303)
        secure = request.headers.get("origin", "").startswith("https:")
        # "lax" lets a link on another site open a page. Pages only read, and writes check Origin.
        response.set_cookie(
            self._access.cookie_name, cookie, httponly=True, samesite="lax", secure=secure
        )
        return response

    async def _sign_out(self, request: Request) -> Response:
        self._access.sign_out(request)
        response = RedirectResponse("/", 303)
        response.delete_cookie(self._access.cookie_name)
        return response

    async def _runs(self, request: Request) -> Response:
        label = request.query_params.get("suite")
        if label is None and self._suites:
            found = await trio.to_thread.run_sync(standings, self._suites)
            return self._page("suites", request, standings=found)
        if label is not None and label not in self._suites:
            raise Refusal(404, "not_found", "This server shows no suite of that name.")
        config = self._suites.get(label or "", self._config)
        listed = await trio.to_thread.run_sync(list_runs, config, request.query_params.get("q", ""))
        return self._page("runs", request, suite=label, listed=listed)

    async def _record(self, request: Request) -> Response:
        name = request.path_params["name"][:100]
        label = await trio.to_thread.run_sync(suite_holding, self._suites, name)
        try:
            found = await self._api.offline.read("record", name, self._suites.get(label or ""))
        except Refusal as refusal:
            raise Refusal(404, "not_found", str(refusal)) from None
        data = html.in_script(found["data"])
        return self._page(
            "record", request, headline=found["headline"], data=data, kind=found["kind"]
        )

    async def _offline(self, request: Request) -> Response:
        runs, experiments = await trio.to_thread.run_sync(list_offline, self._config)
        offline = self._api.offline
        building = [build for build in offline.builds.values() if build.running]
        try:
            choices = await offline.read("choices")
        except Refusal as refusal:  # Past results do not need today's config.
            choices = {"mistake": str(refusal)}
        facts: dict[str, Any] = {"runs": runs, "experiments": experiments, "building": building}
        return self._page("offline", request, choices=choices, presets=PRESETS, **facts)

    async def _build(self, request: Request) -> Response:
        build = self._api.offline.named(request.path_params["id"])
        return self._page("build", request, build=build.document())

    async def _live_list(self, request: Request) -> Response:
        page = list_experiments(self._api.registry, _known(request))
        return self._page("live_list", request, page=page, kinds=Kind, phases=Phase)

    async def _live_form(self, request: Request) -> Response:
        return self._page("live_form", request)

    async def _live(self, request: Request) -> Response:
        live, registry = self._api.named(request), self._api.registry
        state, canaries = state_document(live, registry), registry.canaries_after(live)
        return self._page("live", request, experiment=live.record, state=state, canaries=canaries)

    async def _constraints(self, request: Request) -> Response:
        return self._page("constraints", request, constraints=self._api.registry.constraints)

    async def _alerts(self, request: Request) -> Response:
        await self._api.alerts.unread(request.user.name)
        read = self._api.store.read_up_to(request.user.name)
        return self._page(
            "alerts", request, page=self._api.log("alerts", _known(request, ())), read=read
        )

    async def _audit(self, request: Request) -> Response:
        page = self._api.log("audit", _known(request, ()))
        return self._page("audit", request, page=page, known=self._api.registry.all)


def _known(request: Request, filters: Sequence[str] = FILTERS) -> dict[str, str]:
    """The API refuses a parameter that it does not know. A page ignores it: links collect them."""
    query = request.query_params
    return {name: query[name] for name in ("limit", "cursor", *filters) if name in query}
