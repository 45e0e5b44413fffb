"""Picks the headers that belong in a request's key, and those that are stored with a reply."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from oloproof.apis.routes import CONNECTIONS
from oloproof.core.canonical import digest
from oloproof.core.credentials import is_credential
from oloproof.core.secrets import Secrets
from oloproof.worker.calls.credentials import Headers, is_secret

_ROUTING = re.compile(
    r"anthropic-(version|beta)|openai-beta|api-version|x-portkey-(config|virtual-key)"
    rf"|.*\b(model|route|routing|provider|deployment|target)\b.*|{CONNECTIONS}"
)
# These differ from one request, or one version of a library, to the next.
_INCIDENTAL = re.compile(
    r"host|date|connection|keep-alive|user-agent|accept-encoding|content-(length|encoding)"
    r"|transfer-encoding|traceparent|tracestate|baggage|sentry-trace|alt-svc|server"
    r"|(x-stainless|x-amz|amz-sdk|x-fern|x-datadog|x-goog-api|cf)-.*|.*(correlation|trace)-id"
    r"|.*idempotency.*|openai-(organization|project)|anthropic-organization-id"
)
_ACTED_ON = ("content-length", "content-encoding", "connection")  # By the client, in a reply.
_USUAL_SCHEMES = ("bearer", "aws4-hmac-sha256")
_MALFORMED = re.compile(r"^\s|\s$|[\0\r\n]")


def routing_of(headers: Headers, every_header: bool) -> str:
    """A digest of the headers that can change the reply. In an unknown API, nearly any can."""
    named = sorted((name.lower(), value) for name, value in headers)
    kept = [
        (name, value.partition("; boundary=")[0])
        for name, value in named
        if _ROUTING.fullmatch(name)
        or (every_header and _is_lasting(name) and not name.endswith("request-id"))
    ]
    return digest(kept) if kept else ""


def oddities(headers: Headers, is_listed: bool) -> Iterator[str]:
    """What is unusual in a request's other headers, and could have it refused or misread.

    These enter its key. The usual request has none, and so has the same key in every library.
    """
    named = {name.lower(): value for name, value in headers}
    yield from (f"malformed {name}" for name, value in named.items() if _MALFORMED.search(value))
    if credential := named.get("authorization"):
        scheme = credential.partition(" ")[0].lower() if " " in credential else ""
        if scheme not in _USUAL_SCHEMES:
            yield f"scheme {scheme}"
    if is_listed:
        if "gzip" not in named.get("accept-encoding", ""):
            yield "no gzip"
    elif "json" not in (kind := named.get("content-type", "").lower()):
        yield f"type {kind.partition(';')[0]}"


def chosen_cookies(headers: Headers, given: Collection[str], secrets: Secrets) -> Iterator[str]:
    """The cookies that the application chose, such as a region, each with its value.

    Those that a server has `given` are left out, since a replayed reply does not set them again. So
    are credentials from a variable, which may be rotated.
    """
    lines = (value for name, value in headers if name.lower() == "cookie")
    for cookie in filter(None, map(str.strip, ";".join(lines).split(";"))):
        name, _, value = cookie.partition("=")
        is_held = secrets.is_in_a_variable(value) or secrets.is_in_a_variable(cookie)
        if name not in given and not (is_held and is_credential("A_KEY", value)):
            yield cookie


def cookies_set_by(headers: Headers) -> list[str]:
    return [v.partition("=")[0].strip() for name, v in headers if name.lower() == "set-cookie"]


def public_headers(headers: Headers) -> list[list[str]]:
    """A reply's headers, without its cookies and those that differ in every reply."""
    named = ([name.lower(), value] for name, value in headers)
    return [each for each in named if each[0] in _ACTED_ON or _is_lasting(each[0])]


@lru_cache(1000)
def _is_lasting(name: str) -> bool:
    return not (_INCIDENTAL.fullmatch(name) or is_secret(name))
