"""Says which requests the parent is asked about."""

from __future__ import annotations

from functools import lru_cache
from urllib.parse import urlsplit

from oloproof.apis.routes import (
    api_at,
    is_listed,
    is_moderation,
    is_other_paid_call,
    is_vendor,
    is_watched,
)
from oloproof.worker.child.traffic.context import IN_A_CALL
from oloproof.worker.child.traffic.watcher import TrafficWatcher


def is_of_interest(watcher: TrafficWatcher, method: str, url: str) -> bool:
    """Whether the parent must be asked about this request. If not, its host is noted."""
    if IN_A_CALL.get() or not watcher.log.listening:
        return False
    if _may_be_a_model_call(method, url) or is_listed(url, watcher.also):
        return True
    note_host(watcher, url)  # Even if it is watched, its reply is an input that cannot be seen.
    return is_watched(method.upper(), url)


def note_host(watcher: TrafficWatcher, url: str) -> None:
    parts = urlsplit(url)
    if parts.hostname and not is_vendor(parts.hostname):
        watcher.note_host(parts.hostname, parts.port)


@lru_cache(256)
def _may_be_a_model_call(method: str, url: str) -> bool:
    parts = urlsplit(url)
    host, path = parts.hostname or "", parts.path
    is_known = api_at(path) or is_other_paid_call(host, path) or is_moderation(path)
    return method.upper() == "POST" and bool(is_known)
