"""Who is signed in to the dashboard. Sessions are kept in memory, and so end with the server."""

import secrets
import time
from hashlib import sha256
from typing import Generic, TypeVar

SESSION_SECONDS = 12 * 3600
_MOST_SESSIONS = 10_000
T = TypeVar("T")


class Sessions(Generic[T]):
    """The open sessions.

    A cookie is looked up by its digest, so that timing says nothing about it.
    """

    def __init__(self) -> None:
        self._open: dict[bytes, tuple[T, float]] = {}

    def start(self, user: T) -> str:
        """Gives the cookie. If too many are open, the oldest ends."""
        cookie = secrets.token_urlsafe(32)
        self._open[_digest(cookie)] = (user, time.time() + SESSION_SECONDS)
        if len(self._open) > _MOST_SESSIONS:
            del self._open[next(iter(self._open))]
        return cookie

    def user_of(self, cookie: str) -> T | None:
        user, until = self._open.get(_digest(cookie), (None, 0))
        return user if time.time() < until else None

    def end(self, cookie: str) -> None:
        self._open.pop(_digest(cookie), None)


def _digest(cookie: str) -> bytes:
    return sha256(cookie.encode(errors="replace")).digest()
