"""Keeps credentials out of a stored call."""

import re
from collections.abc import Sequence
from urllib.parse import parse_qsl, urlencode, urlsplit

from oloproof.core.credentials import is_credential
from oloproof.core.secrets import Secrets

Headers = Sequence[Sequence[str]]

_SECRET_NAME = re.compile(
    r"(^|[-_])(auth|authorization|cookie|(api|access|subscription)?key|token|secret|password"
    r"|sig|signature|credential|appid)$"
)
_SHORTEST_CODE = 40
_PAGE_TOKEN = re.compile(r"(page|next|continuation|cursor)[-_]token$")
_SECRET_FIELD = re.compile(
    r'"((?:api_?[kK]ey|[aA]uthorization(?:_token)?|(?:access|refresh|id)_token))"'
    r': ?"(?:Bearer )?([^"\\]+)"'
)
# Azure's search takes its key as `{"authentication": {"type": "api_key", "key": …}}`.
_SEARCH_KEY = re.compile(r'"(authentication)": ?\{[^{}]*?"key": ?"([^"\\]+)"')
_PASSWORD_FIELD = re.compile(r'(?i)"(\w*(?:password|secret))": ?"([^"\\]+)"')


def learn_from(headers: Headers, url: str, secrets: Secrets) -> None:
    """Mask from now on any key in the request, even one that no variable holds."""
    parts = urlsplit(url)
    named = [*headers, *parse_qsl(parts.query), ("password", parts.password or "")]
    found = [(name, value) for name, value in named if is_secret(name) or _is_code(name, value)]
    _learn(found, secrets)


def learn_from_body(body: str, secrets: Secrets) -> list[str]:
    """Mask from now on the keys and tokens in a JSON body, and give them."""
    if not ('ey"' in body or 'uthorization"' in body or '_token"' in body):  # The pattern is slow.
        return []
    _learn(found := _SECRET_FIELD.findall(body) + _SEARCH_KEY.findall(body), secrets)
    return [value for _, value in found]


def learn_passwords(body: str, secrets: Secrets) -> None:
    """For a request that is no model call. In a chat, such a field is part of the conversation."""
    _learn(_PASSWORD_FIELD.findall(body), secrets)


def _learn(found: Headers, secrets: Secrets) -> None:
    for name, value in found:
        value = value.strip().rpartition(" ")[2]
        # An AWS signature is new in each request, and is of no use once that has been sent.
        is_new = secrets.mask(value) == value and not value.startswith("Signature=")
        if is_new and name.lower() != "cookie" and is_credential("A_KEY", value):
            secrets.add(name.lower(), value)


def written_parameters(url: str, secrets: Secrets) -> list[tuple[str, str]]:
    """Parameters that look like credentials but come from no variable, so may name a document."""
    pairs = parse_qsl(urlsplit(url).query)
    return [
        (f"?{name}", value)
        for name, value in pairs
        if name.lower() in ("key", "token") and not secrets.is_in_a_variable(value)
    ]


def public_url(url: str) -> str:
    parts = urlsplit(url)
    pairs = parse_qsl(parts.query, keep_blank_values=True, errors="surrogateescape")
    kept = [(n, v) for n, v in pairs if not (is_secret(n, v) or n.lower().startswith("x-amz-"))]
    host, query = parts.netloc.rpartition("@")[2].lower(), urlencode(kept, errors="surrogateescape")
    return parts._replace(netloc=host, query=query, fragment="").geturl()


def _is_code(name: str, value: str) -> bool:
    """Azure Functions take their key as `?code=`. A shorter value is a product's or a country's."""
    return name == "code" and len(value) >= _SHORTEST_CODE


def is_secret(name: str, value: str | None = None) -> bool:
    """Given a value, a plain one such as `?key=refunds` is a setting, and stays in the key."""
    name = name.lower()
    if _is_code(name, value or ""):
        return True
    if not _SECRET_NAME.search(name) or _PAGE_TOKEN.search(name):
        return False
    return (
        value is None
        or is_credential(name.replace("-", "_"), value)
        or is_credential("A_KEY", value)
    )
