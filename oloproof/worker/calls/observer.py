"""Turns HTTP requests and replies into the records that are stored, with no secret in them."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from oloproof.apis.known import APIS
from oloproof.apis.routes import NATIVE, api_at, is_listed, is_other_paid_call, is_vendor
from oloproof.apis.shapes import Reading
from oloproof.core.calls import (
    NO_SUCH_MODEL,
    NOT_A_VENDOR,
    REPLAY_IS_OFF,
    Kind,
    Replay,
    ReplayPolicy,
    Reply,
    Request,
    as_bytes,
)
from oloproof.core.canonical import digest, digest_bytes
from oloproof.core.records import Usage
from oloproof.core.secrets import Secrets
from oloproof.core.values import ABSENT, as_text, brief, parse_json
from oloproof.providers.addresses import host_of
from oloproof.providers.refusals import broken_reply, lacks_model, refusal
from oloproof.worker.calls import credentials
from oloproof.worker.calls.credentials import Headers

_LONGEST_TEXT = 100_000  # A longer body that is not JSON is kept only as its digest.
_BOUNDARY = re.compile(r'multipart/.*boundary="?([^";]+)')
_EXPIRED = re.compile(r"previous[_ ]response|item with id", re.IGNORECASE)


class Received(NamedTuple):
    """A reply, as far as the caller read it."""

    status: int = 0
    headers: Headers = ()
    body: str = ""
    marks: list[list[float]] = [[0, 0]]  # noqa: RUF012
    ended: bool = False  # The server sent no more.
    error: str = ""  # The name of the error that broke it off.


WITHDRAWN = Received(499)
"""Stands for the reply to a request that was never served, and that met no outage."""


class Observer:
    """Recognises model calls, and masks their secrets."""

    def __init__(self, policy: ReplayPolicy, secrets: Secrets) -> None:
        self._policy = policy
        self._secrets = secrets
        self._envelope = lru_cache(256)(self._read_envelope)  # Most calls repeat their headers.

    def request(self, method: str, url: str, headers: Headers, body: str) -> Request | None:
        """None if it is no model call, and `replay_also` does not name it."""
        if method == NATIVE:
            why = "litellm's native code, in which no model calls are seen"
            return Request(Kind.UNREAD, "", method, url, "", "", why_live=why)
        parts, listed = urlsplit(url), is_listed(url, self._policy.also)
        host, name = parts.hostname or "", api_at(parts.path) if method == "POST" else None
        data = parse_json(body)
        api = APIS[name] if name and isinstance(data, dict) and APIS[name].accepts(data) else None
        if api is not None:
            kind = Kind.EMBEDDING if api.is_embedding else Kind.CHAT
        elif method == "POST" and is_other_paid_call(host, parts.path):
            kind = Kind.UNREAD
        elif listed:
            kind = Kind.LISTED
        else:
            return None
        lasting = tuple((n, v) for n, v in headers if n.lower() != "content-length")
        address, routing, keyed_by = self._envelope(url, lasting, kind == Kind.LISTED)
        credentials.learn_from_body(body, self._secrets)
        if (masked := self._secrets.mask(body)) != body:
            data = parse_json(masked)
        if not isinstance(data, dict | list):
            data = ABSENT
        why_live = api.server_state(data, parts.path) if api and data is not ABSENT else ""
        if self._policy.mode == Replay.NONE:
            why_live = REPLAY_IS_OFF
        elif kind == Kind.UNREAD and not listed:
            why_live = "an API that oloproof cannot read"
        elif not (listed or self._policy.mode == Replay.ALL or is_vendor(host)):
            why_live = NOT_A_VENDOR
        if api and data is ABSENT:  # A secret stood outside any text, and masking broke the JSON.
            api, kind, why_live = None, Kind.UNREAD, "a secret that cannot be masked"
        return Request(
            kind,
            name if api and name else "",
            method,
            self._secrets.mask(address),
            routing,
            _as_stored(masked, headers) if data is ABSENT else data,
            api.model(data, parts.path) if api else None,
            why_live=why_live,
            keyed_by=keyed_by,
        )

    def reply(self, request: Request, received: Received) -> Reply:
        status, host = received.status, host_of(request.url)
        what = "a request" if request.kind == Kind.LISTED else "a model call"
        headers = self._secrets.mask(credentials.public_headers(received.headers))
        reply = Reply(
            status,
            headers,
            received.body,
            received.marks,
            Usage(request.model),
            keyed_by=request.keyed_by,
        )
        if status >= 400 and refusal("", host, status, {}, received.body).is_outage:
            return reply._replace(outage=f"{what} to {host} got HTTP {status}")
        if status >= 300:
            if _EXPIRED.search(received.body):
                return reply._replace(expired=True)
            is_absent = request.kind != Kind.LISTED and lacks_model(status, received.body)
            return reply._replace(why_live=NO_SUCH_MODEL if is_absent else "")
        reading, is_whole, trouble = None, received.ended, received.error
        if api := APIS.get(request.api):
            reading = api.read(reply.content_type, as_bytes(received.body))
            usage = reading.usage(request.model)
            reply = reply._replace(usage=usage, model=self._secrets.mask(reading.model))
            is_whole = reading.complete or (reading.finished and received.ended)
            if (
                reading.error
                and not broken_reply("", "", reading.error_status, reading.error).is_outage
            ):
                return self._without_secrets(
                    reply._replace(why_live="an error in its reply"), reading
                )
            if reading.error:
                is_whole, trouble = False, brief(self._secrets.mask(reading.error), 200)
            elif received.ended and not is_whole and "stream" in reply.content_type:
                trouble = trouble or "its stream was cut"
        if trouble and not is_whole:
            return reply._replace(outage=f"{what} to {host} failed ({trouble})")
        if not is_whole:
            flaw = (
                "a reply that cannot be read"
                if received.ended
                else "a stream that was closed before its end"
            )
            reply = reply._replace(why_live=flaw)
        return self._without_secrets(reply, reading)

    def _read_envelope(
        self, url: str, headers: Headers, is_listed: bool
    ) -> tuple[str, str, list[str]]:
        """The public address, the digest of its routing, and where its credentials are."""
        credentials.learn_from(headers, url, self._secrets)
        routing = credentials.routing_of(headers, every_header=is_listed)
        if is_listed and (written := credentials.written_parameters(url, self._secrets)):
            routing += digest(written)
        return (
            credentials.public_url(url),
            routing,
            credentials.carriers(headers, url, self._secrets),
        )

    def _without_secrets(self, reply: Reply, reading: Reading | None) -> Reply:
        """A masked reply is not what the application got, so it is kept only to be read."""
        mask, why_live = self._secrets.mask, "a reply that held a secret"
        if reading is not None and len(reading.pieces) + len(reading.calls) > 1:
            # A stream may have it in several pieces, none of which would be masked.
            said = [reading.text, *(as_text(call.arguments) for call in reading.calls.values())]
            if mask(said) != said:
                return reply._replace(body="", why_live=why_live)
        body = mask(reply.body)
        return reply if body == reply.body else reply._replace(body=body, why_live=why_live)


def _as_stored(body: str, headers: Headers) -> str:
    """A body that is not JSON. A form's boundary is random, so a fixed one replaces it."""
    kind = next((value for name, value in headers if name.lower() == "content-type"), "")
    if boundary := _BOUNDARY.match(kind):
        body = body.replace(boundary[1], "boundary")
    if len(body) > _LONGEST_TEXT:
        return f"[{len(body):,} characters, with the digest {digest_bytes(as_bytes(body))}]"
    return body
