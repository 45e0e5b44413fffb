"""What every request passes through: an id, a key, and one way of saying no."""

from collections.abc import Callable
from uuid import uuid4

import trio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oloproof.core.secrets import Secrets
from oloproof.errors import OloproofError, UsageError
from oloproof.serve.access import Access
from oloproof.serve.background import report_fault
from oloproof.serve.messages import Refusal, as_json, invalid

_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_READERS_MAY_POST = ("/logout", "/v1/alerts/read")
_LINGER_SECONDS = 1


class Guard:
    """The middleware that authenticates every request.

    Keys are checked here and not by each route, so that a new route cannot be left open.
    """

    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        secrets: Secrets,
        as_page: Callable[[Request, Refusal], Response],
    ) -> None:
        self._app = app
        self._access = access
        self._secrets = secrets
        self._as_page = as_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request, line = Request(scope), _Line(scope, receive, send)
        is_api = scope["path"].startswith("/v1/") or scope["path"] == "/healthz"
        try:
            self._admit(request, is_api)
            await self._app(scope, line.receive, line.send)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = self._refusal(error)
            if not line.started:
                response = (
                    as_json(refusal.document(), refusal.status)
                    if is_api
                    else self._as_page(request, refusal)
                )
                if refusal.status == 401:
                    response.headers["www-authenticate"] = "Bearer"
                if isinstance(error, HTTPException):
                    response.headers.update(error.headers or {})
                await response(scope, line.receive, line.send)
        return None

    def _admit(self, request: Request, is_api: bool) -> None:
        path = request.scope["path"]
        if not is_api:
            self._access.check_site(request)
        if path in ("/healthz", "/login"):
            return
        user = request.scope["user"] = self._access.identify(request)
        if not (user.may_write or request.method in ("GET", "HEAD") or path in _READERS_MAY_POST):
            raise Refusal(403, "read_only", "This key may only read. Use one with `role: write`.")

    def _refusal(self, error: Exception) -> Refusal:
        if isinstance(error, Refusal):
            return error
        if isinstance(error, HTTPException):
            code = "not_found" if error.status_code == 404 else "method_not_allowed"
            return Refusal(
                error.status_code, code, f"{error.detail}. /v1/openapi.json has the API."
            )
        if isinstance(error, UsageError):
            return invalid(self._secrets.mask(str(error)))
        if isinstance(error, OloproofError):
            return Refusal(503, "unavailable", self._secrets.mask(str(error)))
        report_fault(error, self._secrets)
        return Refusal(500, "internal_error", "oloproof itself failed. Report what it printed.")


class _Line:
    """One request's messages. It adds the common headers, and disposes of an unread body."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        scope["request_id"] = str(uuid4())
        self._headers = [(b"x-request-id", scope["request_id"].encode()), *_HEADERS]
        self._unread = any(
            name == b"transfer-encoding" or (name == b"content-length" and value != b"0")
            for name, value in scope["headers"]
        )
        self.started = False

    async def receive(self) -> Message:
        message = await self._receive()
        self._unread = self._unread and message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.started = True
            closing = [(b"connection", b"close")] if self._unread else []
            given = {name for name, _ in message["headers"]}  # A provider's request id stands.
            common = (header for header in self._headers if header[0] not in given)
            message["headers"] = [*message["headers"], *common, *closing]
        elif self._unread and not message.get("more_body"):
            return await self._end_early(message)
        return await self._send(message)

    async def _end_early(self, message: Message) -> None:
        """Hypercorn cannot end a reply while its queue of uploaded pieces is full.

        And a client that is still sending may lose the reply if the socket closes at once.
        """
        uploaded = trio.Event()

        async def discard() -> None:
            while True:
                if not (await self._receive()).get("more_body"):
                    uploaded.set()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(discard)
            await self._send({**message, "more_body": True})
            with trio.move_on_after(_LINGER_SECONDS):
                await uploaded.wait()
            await self._send({"type": "http.response.body"})
            nursery.cancel_scope.cancel()
