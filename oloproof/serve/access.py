"""Who is asking: keys, sessions, and the checks on Host and Origin."""

import hmac
import secrets
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.requests import Request

from oloproof.config.settings import GatewayKeySettings
from oloproof.core.live import Actor
from oloproof.core.values import brief
from oloproof.providers.endpoint import read_key
from oloproof.serve import floopy
from oloproof.serve.messages import Refusal, invalid
from oloproof.serve.sessions import Sessions
from oloproof.serve.settings import Settings

ORIGINS = ("api", "zeus_onboarding", "sdk")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class User(NamedTuple):
    """The owner of a key."""

    name: str
    may_write: bool


class Access:
    """Checks keys, sessions and the origin of requests.

    Keys are looked up by a keyed digest, so that timing says nothing about them.
    """

    def __init__(self, settings: Settings, host: str, port: int) -> None:
        self.cookie_name = f"oloproof_{port}"  # Browsers share a host's cookies between its ports.
        self._hosts = {name.lower() for name in (*_LOOPBACK, host, *settings.gateway.hosts)}
        self._salt = secrets.token_bytes(32)
        self._users: dict[str, User] = {}
        self.made_key: str | None = None
        for section in settings.suite.top.child("gateway").children("keys"):
            written = GatewayKeySettings(section)
            user = User(written.user, written.role == "write")
            key = read_key(written.key_env, section, "key_env", settings.suite.workspace, "serve")
            if self._users.setdefault(self._digest(key), user) is not user:
                hint = "Give each its own, or the audit log could not tell them apart."
                raise section.error("key_env", "two users have the same key", hint)
        if not self._users:
            self.made_key = f"olo_{secrets.token_urlsafe(24)}"
            self._users[self._digest(self.made_key)] = User("owner", True)
        self._sessions = Sessions[User]()

    def sign_in(self, key: str) -> str | None:
        """Gives a new session's cookie, or None if the key is unknown."""
        user = self._users.get(self._digest(key.strip()))
        return self._sessions.start(user) if user else None

    def sign_out(self, request: Request) -> None:
        self._sessions.end(request.cookies.get(self.cookie_name, ""))

    def identify(self, request: Request) -> User:
        if (header := request.headers.get("authorization")) is not None:
            scheme, _, key = header.partition(" ")
            user = (
                self._users.get(self._digest(key.strip())) if scheme.lower() == "bearer" else None
            )
        elif user := self._sessions.user_of(request.cookies.get(self.cookie_name, "")):
            self.check_site(request)
            if request.method not in ("GET", "HEAD") and "origin" not in request.headers:
                raise Refusal(403, "foreign_origin", "A write by cookie needs an Origin header.")
        if user is None:
            message = "Send one of this server's keys, as `Authorization: Bearer KEY`."
            raise Refusal(401, "unauthorized", message)
        return user

    def check_site(self, request: Request) -> None:
        """Refuse a request whose Host or Origin header names another site."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            name = None
        if "@" in host or name not in (*self._hosts, request.scope["server"][0]):
            message = f"The Host {brief(host)} is not this server's. List it in gateway.hosts."
            raise Refusal(403, "foreign_host", message)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, "foreign_origin", f"The Origin {brief(origin)} is another site.")

    def _digest(self, text: str) -> str:
        return hmac.digest(self._salt, text.encode(errors="replace"), "sha256").hex()


def actor_of(request: Request) -> Actor:
    user: User = request.user
    for origin in (origins := _header(request, "Origin")):
        if origin not in ORIGINS:
            raise invalid(f"X-Oloproof-Origin must be one of {', '.join(ORIGINS)}.")
    # A name beyond ASCII arrives as the bytes of its UTF-8.
    if set(_header(request, "Actor-User-Id")) - {user.name.encode().decode("latin-1")}:
        message = f"X-Oloproof-Actor-User-Id must be the key's own user, {brief(user.name)}."
        raise Refusal(403, "wrong_actor", message)
    address = request.client.host if request.client else None
    return Actor(user.name, next(iter(origins), "api"), address, request.scope["request_id"])


def require_confirmation(request: Request) -> None:
    if "experiments" not in _header(request, "Confirm"):
        message = "To change an experiment, send the header `X-Oloproof-Confirm: experiments`."
        raise Refusal(400, "confirmation_required", message)


def _header(request: Request, name: str) -> list[str]:
    prefixes = ("X-Oloproof-", floopy.HEADER_PREFIX)
    return [value for prefix in prefixes for value in request.headers.getlist(prefix + name)]
