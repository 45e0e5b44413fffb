"""Picks the headers that belong in a request's key, and those that are stored with a reply."""

import re
from base64 import b64decode
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache

from oloproof.apis.routes import MANNER
from oloproof.core.canonical import digest
from oloproof.core.credentials import is_credential
from oloproof.core.secrets import Secrets
from oloproof.worker.calls.credentials import Headers, is_secret

_ROUTING = re.compile(
    r"anthropic-(version|beta)|openai-beta|api-version|x-portkey-(config|virtual-key)"
    r"|.*\b(model|route|routing|provider|deployment|target)\b.*"
)
# These differ from one request, or one version of a library, to the next.
_INCIDENTAL = re.compile(
    r"host|date|connection|keep-alive|user-agent|accept-encoding|content-(length|encoding)"
    r"|transfer-encoding|traceparent|tracestate|baggage|sentry-trace|alt-svc|server"
    r"|(x-stainless|x-amz|amz-sdk|x-fern|x-datadog|x-goog-api|cf)-.*|.*(correlation|trace)-id"
    rf"|.*idempotency.*|openai-(organization|project)|anthropic-organization-id|{MANNER}"
)
_ACTED_ON = ("content-length", "content-encoding", "connection")  # By the client, in a reply.
_MALFORMED = re.compile(r"^\s|\s$|[^\t -~]")
_KEY_OR_TOKEN = re.compile(r"(?!x-amz-|.*idempotency).*-(key|token)")
_ACCOUNTS = ("openai-organization", "openai-project")
_GATEWAY_ACCOUNT = re.compile(r"(?!x-goog-).*\b(team|tenant|org|project|account|workspace)\b.*")
_POLICY = re.compile(r"guard|security|moderat|safety|filter|shield|policy|pii|redact|fallback")
# Libraries and tracers add and drop these as they please, and no server insists on them.
_OPTIONAL = re.compile(
    r"accept(-.*)?|content-type|cookie|x-server-timeout|.*request-id"
    r"|(sec-fetch|x-b3|x-ms|langsmith|x-cloud-trace|anthropic-dangerous)-.*|b3"
)
_USUAL_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
# Load balancers and bot filters set these cookies on every reply, and work without them.
_OF_A_PROXY = re.compile(r"__?cf|AWSALB|AWSELB|ARRAffinity|GCLB|GAESA|incap_|visid_incap|nlbi_")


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
    yield from (value for name, value in headers if name == MANNER)
    yield from (f"malformed {name}" for name, value in named.items() if _MALFORMED.search(value))
    if named.get("openai-project", "").startswith("org-"):
        yield "an organization in place of a project"
    if credential := named.get("authorization"):
        *words, _ = credential.lower().split(" ")
        if words != ["bearer"] and words[:1] != ["aws4-hmac-sha256"]:
            yield f"scheme {words[:1]} with {len(words)} words"
    if is_listed:
        if "gzip" not in named.get("accept-encoding", ""):
            yield "no gzip"
        return
    if "json" not in (kind := named.get("content-type", "").lower()):
        yield f"type {kind.partition(';')[0]}"
    for name, value in named.items():
        if _POLICY.search(name) and not is_secret(name):  # Such as a guardrail's.
            yield f"{name}={value}"


def is_custom(name: str) -> bool:
    """Whether the application, or its gateway's library, chose to send this header."""
    is_usual = name in _USUAL_CREDENTIALS or _OPTIONAL.fullmatch(name)
    return not (is_usual or (_INCIDENTAL.fullmatch(name) and not name.startswith("cf-")))


def identities(
    headers: Headers, is_listed: bool, given: Collection[str], secrets: Secrets
) -> Iterator[str]:
    """The values that say whose data or account a request uses, if the code itself gives them.

    A value from a variable is left out, since it may be rotated, or differ between colleagues. So
    is a token that a server has `given`, which is new at each sign-in.
    """
    for name, value in ((name.lower(), value) for name, value in headers):
        if is_listed and name == "authorization":
            value = _account_in(value)
        elif not _names_an_account(name, is_listed):
            continue
        if value and value not in given and not secrets.is_in_a_variable(value):
            yield f"{name}={value}"


def _names_an_account(header: str, is_listed: bool) -> bool:
    if header in _ACCOUNTS:
        return True
    if is_listed:
        return bool(_KEY_OR_TOKEN.fullmatch(header))
    return bool(_GATEWAY_ACCOUNT.fullmatch(header)) and not is_secret(header)


def _account_in(authorization: str) -> str:
    """The token, or a password's user. Empty for a signature, which is new in each request."""
    scheme, _, value = authorization.rpartition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[0]
    return "" if " " in scheme else value


def cookies_in_key(headers: Headers, given: Collection[str], secrets: Secrets) -> Iterator[str]:
    """A request's cookies, each with its value if the application chose that, as for a region.

    Only the name counts of a cookie that a server has `given`, or whose value is a variable's
    credential, since those values change.
    """
    lines = (value for name, value in headers if name.lower() == "cookie")
    for cookie in filter(None, map(str.strip, ";".join(lines).split(";"))):
        name, _, value = cookie.partition("=")
        is_held = secrets.is_in_a_variable(value) or secrets.is_in_a_variable(cookie)
        if not _OF_A_PROXY.match(name):
            yield name if name in given or (is_held and is_credential("A_KEY", value)) else cookie


def cookies_set_by(headers: Headers) -> list[str]:
    """The names of the cookies that a reply sets, and that a later request may need."""
    names = (v.partition("=")[0].strip() for name, v in headers if name.lower() == "set-cookie")
    return [name for name in names if not _OF_A_PROXY.match(name)]


def public_headers(headers: Headers) -> list[list[str]]:
    """A reply's headers, without its cookies and those that differ in every reply."""
    return [[name.lower(), value] for name, value in headers if _is_public(name)]


@lru_cache(1000)
def _is_public(name: str) -> bool:
    return name.lower() in _ACTED_ON or _is_lasting(name.lower())


def _is_lasting(name: str) -> bool:
    return not (_INCIDENTAL.fullmatch(name) or is_secret(name))
