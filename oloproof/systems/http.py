"""A service that is called over HTTP."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from oloproof.config.document import Section
from oloproof.config.settings import HttpSettings
from oloproof.config.workspace import Workspace
from oloproof.core.identity import hidden
from oloproof.core.records import Case, Failure, Outcome, Usage
from oloproof.core.runs import new_id
from oloproof.core.values import ABSENT, is_amount, lookup, split_path
from oloproof.expr import ExpressionError, Template
from oloproof.providers.addresses import check_address
from oloproof.systems.driven import TURN_NAMES, Ask, DrivenSystem, unrendered
from oloproof.worker.runtime import Runtime

if TYPE_CHECKING:
    from oloproof.providers.transport import Reply, Request


class HttpSystem(DrivenSystem):
    remote = True

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._http = http = section.child("http")
        self._service = HttpSettings(http)
        self._headers = http.child("headers")
        self._url = Template(self._service.url)
        usual = (
            {name: f"{{{{ {name} }}}}" for name in (*TURN_NAMES, "input")}
            if self.user
            else "{{ input }}"
        )
        self._body = Template(self._service.body if "body" in http else usual)
        self._header_templates = {name: Template(v) for name, v in self._headers.written.items()}
        self.templates = (self._url, self._body, *self._header_templates.values())
        self.check_turn_names()
        versions = [
            self.version,
            workspace.expand(http, "version") if "version" in http else None,
        ]
        if not any(versions):
            hint = "Add `version`, such as ${GIT_SHA}, and change it with every deployment."
            message = "an http system needs a version, since oloproof cannot see its code"
            raise section.error("http", message, hint)
        self.version = " ".join(filter(None, versions))
        check_address(workspace.expand(http, "url"), http, "url")
        for name, written in self._headers.written.items():
            with suppress(KeyError):  # A secret that is not set is missed only when it is needed.
                workspace.secrets.add_header(name, workspace.substitute(written))
        self._shown_headers = {
            name.lower(): hidden(workspace.expand(self._headers, name))
            for name in self._header_templates
            if name.lower() != "authorization"
        }

    def settings(self) -> dict[str, Any]:
        http = self._http.settings(leave_out=("timeout_s", "max_attempts", "headers", "version"))
        http |= {f"headers.{name}": [value] for name, value in self._shown_headers.items()}
        http["url"] = self.workspace.expand(self._http, "url")
        return super().settings() | {"http": http, "version": self.version}

    def data_sent(self) -> list[Any]:
        return [self._service.body]

    def credentials(self) -> str:
        written = self._headers.written.items()
        return "".join(str(text) for name, text in written if name.lower() == "authorization")

    def cautions(self) -> list[str]:
        return [
            *super().cautions(),
            f"Cached answers rest on version {self.version!r} alone, since a service's code "
            "cannot be seen. Change it with every deployment.",
        ]

    @asynccontextmanager
    async def open(self, runtime: Runtime) -> AsyncIterator[Ask]:
        from oloproof.providers.transport import open_transport

        self.workspace.expand(self._http, "url", secrets=True)
        for name in self._header_templates:
            self.workspace.expand(self._headers, name, secrets=True)

        async def attempt(request: Request) -> Outcome:
            outcome = await transport.send(request)
            return (
                outcome
                if outcome.failure
                else self._read(outcome.value)._replace(latency_ms=outcome.latency_ms)
            )

        async def call(case: Case, turn: dict[str, Any]) -> Outcome:
            try:
                request = self._request(case.scope() | turn | {"call_id": new_id("call")})
            except ExpressionError as error:
                return unrendered(error)
            return await runtime.retrier.call(lambda: attempt(request), self._service.max_attempts)

        async with open_transport("system") as transport:
            yield call

    def _request(self, scope: Mapping[str, Any]) -> Request:
        from oloproof.providers.transport import Request

        http = self._http
        headers = {"idempotency-key": scope["call_id"]} | {
            name.lower(): self._fill(template, scope, str).strip()
            for name, template in self._header_templates.items()
        }
        bare = self._service.method == "GET" and "body" not in http and self._url.paths
        body = ABSENT if bare else self._body.render(scope)
        url = self._fill(self._url, scope, _percent_encoded)
        return Request(self._service.method, url, headers, body, self._service.timeout_s)

    def _fill(
        self, template: Template, scope: Mapping[str, Any], escape: Callable[[str], str]
    ) -> str:
        """Variables expand only in what the config wrote, never in a case's data."""
        return "".join(
            escape(text) if is_data else self.workspace.substitute(text)
            for text, is_data in template.pieces(scope)
        )

    def _read(self, reply: Reply) -> Outcome:
        from oloproof.providers.refusals import error_in_success

        path, data = split_path(self._service.output_path), reply.data
        if data is ABSENT:
            if not path and reply.text and reply.content_type.startswith("text/plain"):
                return Outcome(reply.text)
            hint = "Have it answer with JSON, or with text/plain."
            return Outcome(failure=Failure("the system's reply is not JSON", reply.text, hint))
        usage = self._usage(data)
        if path[:1] != ("error",) and (failure := error_in_success("system", data)):
            return Outcome(failure=failure, usage=usage)
        if (output := lookup(data, path)) is ABSENT:
            cause = f"the reply has no '{self._service.output_path}'"
            return Outcome(failure=Failure(cause, reply.text, "Check `output_path`."), usage=usage)
        return Outcome(output, usage=usage)

    def _usage(self, data: Any) -> tuple[Usage, ...]:
        found = {
            key: lookup(data, split_path(path)) for key, path in (self._service.usage or {}).items()
        }
        model = found.pop("model", None)
        amounts = {
            key: value if key == "cost_usd" else int(value)
            for key, value in found.items()
            if is_amount(value)
        }
        return (Usage(model if isinstance(model, str) else None, **amounts),) if amounts else ()


def _percent_encoded(text: str) -> str:
    """A segment of nothing but dots would climb out of the path."""
    return quote(text, safe="", errors="replace") if text.strip(".") else "%2E" * len(text)
