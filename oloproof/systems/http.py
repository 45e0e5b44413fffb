"""A service that is called over HTTP. It is deployed somewhere, or oloproof starts it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from oloproof.config.document import Section
from oloproof.config.settings import HttpSettings, StartSettings
from oloproof.config.workspace import Workspace
from oloproof.core.calls import Replay
from oloproof.core.records import Case, Outcome
from oloproof.core.runs import new_id
from oloproof.core.values import ABSENT
from oloproof.expr import ExpressionError, Template
from oloproof.providers.addresses import check_address
from oloproof.providers.headers import Headers
from oloproof.systems.base import Call
from oloproof.systems.driven import TURN_NAMES, Ask, DrivenSystem, unrendered
from oloproof.systems.http_body import Body, Form
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.providers.transport import Request

_ANY_PORT = 1  # Stands for a started server's port in keys, since the real one is new each time.


class HttpSystem(DrivenSystem):
    """A system that sends each case to an HTTP service."""

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._http = http = section.child("http")
        self._service = HttpSettings(http)
        self._start = StartSettings(http.child("start")) if "start" in http else None
        self.remote, self.runs_code = self._start is None, self._start is not None
        self._url = Template(self._service.url)
        turn = {name: f"{{{{ {name} }}}}" for name in (*TURN_NAMES, "input")}
        self._body = Body(http, turn if self.user else "{{ input }}")
        self._header_templates = {n: Template(v) for n, v in http.child("headers").written.items()}
        self.templates = (self._url, self._body.template, *self._header_templates.values())
        self.check_turn_names()
        own_version = workspace.expand(http, "version") if "version" in http else None
        self.version = " ".join(filter(None, (self.version, own_version))) or None
        self._check()
        self._headers = Headers(http.child("headers"), self._at(_ANY_PORT))

    @property
    def command(self) -> list[str]:
        return [*map(self.workspace.relocated_text, self._start.command)] if self._start else []

    @property
    def is_observed(self) -> bool:
        return self._start is not None and self.replay.mode == Replay.ALL

    def settings(self) -> dict[str, Any]:
        http = self._http.settings(leave_out=("timeout_s", "max_attempts", "headers", "version"))
        http |= {f"headers.{name}": [value] for name, value in self._headers.digests.items()}
        http["url"] = self._at(_ANY_PORT).expand(self._http, "url")
        if self._body.form != Form.DATA:
            http["form"] = self._body.form
        return super().settings() | {"http": http}

    def data_sent(self) -> list[Any]:
        return [self._service.body]

    def credentials(self) -> str:
        return self._headers.authorization

    def cautions(self) -> list[str]:
        unseen = (
            f"Cached answers depend on version {self.version!r} alone, since a service's code "
            "cannot be seen. Change it with every deployment."
        )
        return [*super().cautions(), *([unseen] if self.remote else ())]

    @asynccontextmanager
    async def connect(self, runtime: Runtime) -> AsyncIterator[Call]:
        """All the turns of one case go to one server, which may keep the conversation."""
        if self._start is None:
            async with super().connect(runtime) as call:
                yield call
            return
        from oloproof.worker.server import Launch
        from oloproof.worker.servers import open_servers

        launch = Launch(
            self._http.child("start"), self.command, self._address, self.options.timeout_s
        )
        async with (
            super().connect(runtime) as call,
            open_servers(launch, self.replay, self.workspace, runtime) as servers,
        ):
            yield lambda case: servers.lend(lambda: call(case))

    @asynccontextmanager
    async def open(self, runtime: Runtime) -> AsyncIterator[Ask]:
        from oloproof.providers.transport import open_transport
        from oloproof.systems.http_reply import read_reply
        from oloproof.worker.servers import LENT

        async def send(scope: Mapping[str, Any], port: int) -> Outcome:
            try:
                outcome = await transport.send(self._request(scope, port))
            except ExpressionError as error:
                return unrendered(error)
            if outcome.failure is not None:
                return outcome
            return read_reply(outcome.value, self._service)._replace(latency_ms=outcome.latency_ms)

        async def call(case: Case, turn: dict[str, Any]) -> Outcome:
            scope, service = case.scope() | turn | {"call_id": new_id("call")}, self._service
            at = partial(send, scope)
            attempt = LENT.get().attempts(at) if self._start else partial(at, _ANY_PORT)
            outcome = await runtime.retrier.call(attempt, service.max_attempts)
            return outcome._replace(value=None) if outcome.failure else outcome  # Not its status.

        self._headers.expanded()
        async with open_transport("system", self.workspace.environ) as transport:
            transport.route_to(self._address(_ANY_PORT))
            yield call

    def _check(self) -> None:
        http = self._http
        if self._start is None and self.version is None:
            hint = "Add `version`, such as ${GIT_SHA}, and change it with every deployment."
            message = "an http system needs a version, since oloproof cannot see its code"
            raise self.section.error("http", message, f"{hint} Or have oloproof `start` it.")
        if self._start is not None and "${PORT}" not in self._service.url:
            hint = (
                "Write it as in http://127.0.0.1:${PORT}/ask, and have the server listen on $PORT."
            )
            raise http.error("url", "the url does not lead to the server that is started", hint)
        if "stream" in http and self._service.output_path:
            raise http.error("output_path", "a stream's output is at `stream.path`", "Remove this.")
        check_address(self._at(_ANY_PORT).expand(http, "url"), http, "url")

    def _at(self, port: int) -> Workspace:
        """The workspace in which `${PORT}` is a started server's."""
        if self._start is None:
            return self.workspace
        return replace(self.workspace, expansions=self.workspace.expansions | {"PORT": str(port)})

    def _address(self, port: int) -> str:
        return self._at(port).expand(self._http, "url", secrets=True)

    def _request(self, scope: Mapping[str, Any], port: int) -> Request:
        from oloproof.providers.transport import Request

        workspace, service = self._at(port), self._service

        def fill(template: Template, escape: Callable[[str], str]) -> str:
            """Variables expand only in what the config wrote, never in a case's data."""
            pieces = template.pieces(scope)
            return "".join(
                escape(t) if is_data else workspace.substitute(t) for t, is_data in pieces
            )

        is_bare = service.method == "GET" and "body" not in self._http and self._url.paths
        body, described = (ABSENT, {}) if is_bare else self._body.render(scope)
        headers = {"idempotency-key": scope["call_id"]}
        if service.stream:
            headers["accept"] = "text/event-stream"
        headers |= {
            n.lower(): fill(each, str).strip() for n, each in self._header_templates.items()
        }
        url = fill(self._url, _percent_encoded)
        return Request(service.method, url, headers | described, body, service.timeout_s)


def _percent_encoded(text: str) -> str:
    """A segment of nothing but dots would climb out of the path."""
    return quote(text, safe="", errors="replace") if text.strip(".") else "%2E" * len(text)
