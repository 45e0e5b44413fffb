"""Turns HTTP requests and replies into the records that are stored, with no secret in them."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import urlsplit

from oloproof.apis.known import APIS
from oloproof.apis.routes import (
    NATIVE,
    api_at,
    is_listed,
    is_model_list,
    is_moderation,
    is_other_paid_call,
    is_vendor,
    is_watched,
)
from oloproof.apis.shapes import Reading
from oloproof.core.calls import (
    BAD_INPUT,
    HEALTH_CHECK,
    MODEL_LIST,
    NO_SUCH_MODEL,
    NOT_A_VENDOR,
    OTHER_MODEL,
    REPLAY_IS_OFF,
    UNUSUAL,
    Kind,
    Replay,
    ReplayPolicy,
    Reply,
    Request,
    as_bytes,
    content_type_in,
)
from oloproof.core.canonical import digest, digest_bytes
from oloproof.core.records import Usage
from oloproof.core.secrets import Secrets
from oloproof.core.values import ABSENT, as_text, brief, parse_json
from oloproof.providers.addresses import host_of
from oloproof.providers.refusals import (
    blames_input,
    blames_server,
    broken_reply,
    lacks_model,
    refusal,
)
from oloproof.worker.calls import credentials
from oloproof.worker.calls.credentials import Headers
from oloproof.worker.calls.headers import (
    cookies_in_key,
    cookies_set_by,
    identities,
    oddities,
    public_headers,
    routing_of,
)
from oloproof.worker.calls.requirements import requirements_of

SentHeaders = tuple[tuple[str, str], ...]
"""A request's headers without its Content-Length, so that most calls have the same ones."""

_LONGEST_TEXT = 100_000  # A longer body that is not JSON is kept only as its digest.
_BOUNDARY = re.compile(r'multipart/.*boundary="?([^";]+)')
_NOT_READY = re.compile(
    r'(?i)"status": ?"(loading|starting|initializing|unavailable|unhealthy|down)'
)
_EXPIRED = re.compile(r"previous[_ ]response|item with id", re.IGNORECASE)


class Received(NamedTuple):
    """A reply, as far as the caller read it."""

    status: int = 0
    headers: Headers = ()
    body: str = ""
    marks: list[list[float]] = [[0, 0]]  # noqa: RUF012
    ended: bool = False  # The server sent no more.
    error: str = ""  # The name of the error that broke it off.
    why_live: str = ""  # The worker's own reason for which it is never to be replayed.


WITHDRAWN = Received(499)
"""Stands for the reply to a request that was never served, and that met no outage."""


class _Route(NamedTuple):
    """What a request's method and URL say about it."""

    path: str
    api: str  # The name of the API that has this path, if there is one.
    is_other_paid_call: bool
    is_listed: bool
    is_moderation: bool
    is_replayable: bool


class Observer:
    """Recognises model calls, and masks their secrets."""

    def __init__(self, policy: ReplayPolicy, secrets: Secrets) -> None:
        self._policy = policy
        self._secrets = secrets
        self._given_cookies: set[str] = set()
        self._given_tokens: set[str] = set()
        self._route = lru_cache(256)(self._read_route)
        self._envelope = lru_cache(256)(self._read_envelope)  # Most calls repeat their headers.

    def request(self, method: str, url: str, headers: SentHeaders, body: str) -> Request | None:
        """None if it is no model call, and `replay_also` does not name it."""
        if method == NATIVE:
            why = "litellm's native code, in which no model calls are seen"
            return Request(Kind.UNREAD, "", method, url, "", "", why_live=why)
        path, name, is_other_paid, listed, moderates, is_replayable = self._route(method, url)
        data = parse_json(body)
        api = APIS[name] if name and isinstance(data, dict) and APIS[name].accepts(data) else None
        if api is not None:
            kind = Kind.EMBEDDING if api.is_embedding else Kind.CHAT
        elif is_other_paid:
            kind = Kind.UNREAD
        elif listed or (moderates and isinstance(data, dict) and "input" in data):
            kind = Kind.LISTED
        elif is_watched(method, url):
            address = self._secrets.mask(self._envelope(url, headers, False)[0])
            return Request(
                Kind.LISTED, "", method, address, "", "", why_live=_watched_as(method, path)
            )
        else:
            return None
        address, routing, requirements = self._envelope(url, headers, kind == Kind.LISTED)
        credentials.learn_from_body(body, self._secrets)
        if kind == Kind.LISTED:
            credentials.learn_passwords(body, self._secrets)
        if (masked := self._secrets.mask(body)) != body:
            data = parse_json(masked)
        if not isinstance(data, (dict, list)):
            data = ABSENT
        why_live = api.server_state(data, path) if api and data is not ABSENT else ""
        if self._policy.mode == Replay.NONE:
            why_live = REPLAY_IS_OFF
        elif kind == Kind.UNREAD and not listed:
            why_live = "an API that oloproof cannot read"
        elif not is_replayable:
            why_live = NOT_A_VENDOR
        if api and data is ABSENT:  # A secret stood outside any text, and masking broke the JSON.
            api, kind, why_live = None, Kind.UNREAD, "a secret that cannot be masked"
        return Request(
            kind,
            name if api else "",
            method,
            self._secrets.mask(address),
            routing,
            _as_stored(masked, headers) if data is ABSENT else data,
            api.model(data, path) if api else None,
            why_live=why_live,
            requirements=requirements,
        )

    def reply(self, request: Request, received: Received) -> Reply:
        status, body, mask = received.status, received.body, self._secrets.mask
        why_live = received.why_live
        if request.kind == Kind.LISTED:  # It may be a sign-in.
            self._given_tokens.update(credentials.learn_from_body(body, self._secrets))
            if cookies := cookies_set_by(received.headers):
                self._given_cookies.update(cookies)
                why_live = "a reply that sets a cookie"
        headers = public_headers(received.headers)
        if self._secrets.may_be_in("\n".join(chain(*headers))):
            headers = mask(headers)
        if request.api and status < 300:
            reading = APIS[request.api].read(content_type_in(headers), as_bytes(body))
            usage, model = reading.usage(request.model), mask(reading.model)
        else:
            reading, usage, model = None, Usage(request.model), None
        reply = Reply(
            status,
            headers,
            body,
            received.marks,
            usage,
            model,
            why_live,
            requirements=request.requirements,
        )
        if status >= 300:
            return _turned_down(request, reply)
        if request.why_live == HEALTH_CHECK and status:  # Its caller need not read all of it.
            state = _NOT_READY.search(body[:1000])
            outage = f"{described(request)} found its server {state[1]}" if state else ""
            return reply._replace(outage=outage)
        is_whole = received.ended
        if reading is not None:
            is_whole = not reading.error and (reading.complete or (reading.finished and is_whole))
        if not is_whole:
            reply = self._incomplete(request, reply, received, reading)
        return reply if reply.outage else self._without_secrets(reply, reading)

    def _incomplete(
        self, request: Request, reply: Reply, received: Received, reading: Reading | None
    ) -> Reply:
        """Marks a reply that is not whole as an outage, or else as one that is never replayed."""
        trouble = received.error
        if reading is not None and reading.error:
            if not broken_reply("", "", reading.error_status, reading.error).is_outage:
                return reply._replace(why_live="an error in its reply")
            trouble = brief(self._secrets.mask(reading.error), 200)
        elif received.why_live and not (trouble or reply.body):  # It could not be decompressed.
            return reply
        elif reading is not None and received.ended and "stream" in reply.content_type:
            trouble = trouble or "its stream was cut"
        elif reading is not None and received.ended and reply.body.lstrip()[:1] in ("", "<"):
            trouble = trouble or "its reply was empty, or a web page"
        elif reading is not None and received.ended and _lacks_answer(request, reply, reading):
            trouble = trouble or "its reply had no answer in it"
        if trouble:
            return reply._replace(outage=f"{described(request)} failed ({trouble})")
        if received.ended:
            return reply._replace(why_live="a reply that cannot be read")
        if not reply.status:
            return reply._replace(why_live="a cancellation before any reply came")
        return reply._replace(why_live="a stream that was closed before its end")

    def _read_route(self, method: str, url: str) -> _Route:
        parts, is_post = urlsplit(url), method == "POST"
        host, listed = parts.hostname or "", is_listed(url, self._policy.also)
        return _Route(
            parts.path,
            (is_post and api_at(parts.path)) or "",
            is_post and is_other_paid_call(host, parts.path),
            listed,
            is_post and is_moderation(parts.path),
            listed or self._policy.mode == Replay.ALL or is_vendor(host),
        )

    def _read_envelope(
        self, url: str, headers: Headers, is_listed: bool
    ) -> tuple[str, str, list[str]]:
        """The public address, the digest of its routing, and its requirements."""
        credentials.learn_from(headers, url, self._secrets)
        routing = routing_of(headers, every_header=is_listed)
        if is_listed and (written := credentials.written_parameters(url, self._secrets)):
            routing += digest(written)
        unusual = [*oddities(headers, is_listed)]
        unusual += identities(headers, is_listed, self._given_tokens, self._secrets)
        if is_listed:
            unusual += cookies_in_key(headers, self._given_cookies, self._secrets)
        if unusual:
            routing += UNUSUAL + digest(sorted(unusual))
        return credentials.public_url(url), routing, requirements_of(headers, url, self._secrets)

    def _without_secrets(self, reply: Reply, reading: Reading | None) -> Reply:
        """A masked reply is not what the application got, so it is kept only to be read."""
        mask, why_live = self._secrets.mask, "a reply that held a secret"
        if reading is not None and len(reading.pieces) + len(reading.calls) > 1:
            # A stream may have it in several pieces, none of which would be masked.
            said = [reading.text, *(as_text(call.arguments) for call in reading.calls.values())]
            if self._secrets.may_be_in("\n".join(said)) and mask(said) != said:
                return reply._replace(body="", why_live=why_live)
        body = mask(reply.body)
        return reply if body == reply.body else reply._replace(body=body, why_live=why_live)


def _turned_down(request: Request, reply: Reply) -> Reply:
    """Says what a status of 300 or more means for the call."""
    status, body = reply.status, reply.body
    if status >= 400 and (
        refusal("", host_of(request.url), status, {}, body).is_outage
        or (request.kind != Kind.LISTED and blames_server(status, body))
    ):
        return reply._replace(outage=f"{described(request)} got HTTP {status}")
    if _EXPIRED.search(body):
        return reply._replace(expired=True)
    if request.kind != Kind.LISTED and lacks_model(status, body):
        return reply._replace(why_live=NO_SUCH_MODEL)
    return reply._replace(why_live=BAD_INPUT if blames_input(status, body) else "")


def _lacks_answer(request: Request, reply: Reply, reading: Reading) -> bool:
    """A server that is not known to be a model may be the user's own, with replies of any form."""
    is_a_model = not request.why_live or '"choices"' in reply.body
    return is_a_model and not (reading.text or reading.calls)


def _watched_as(method: str, path: str) -> str:
    if is_model_list(method, path):
        return MODEL_LIST
    return OTHER_MODEL if method == "POST" else HEALTH_CHECK


def described(request: Request) -> str:
    if request.is_watched:
        return f"a request to {host_of(request.url)}{urlsplit(request.url).path}"
    what = "a request" if request.kind == Kind.LISTED else "a model call"
    return f"{what} to {host_of(request.url)}"


def _as_stored(body: str, headers: Headers) -> str:
    """A body that is not JSON. A form's boundary is random, so a fixed one replaces it."""
    kind = next((value for name, value in headers if name.lower() == "content-type"), "")
    if boundary := _BOUNDARY.match(kind):
        body = body.replace(boundary[1], "boundary")
    if len(body) > _LONGEST_TEXT:
        return f"[{len(body):,} characters, with the digest {digest_bytes(as_bytes(body))}]"
    return body
