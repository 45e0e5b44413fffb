"""Tells a credential from a setting, by a variable's name and its value.

The two mistakes cost different things. A setting that is taken for a credential is in no cache
key, so a change to it serves stale results. A credential that is taken for a setting is not
masked, and rotating it reruns every case.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

_NUMBER = r"(_?\d+)?$"
_CERTAIN_NAME = re.compile(
    r"(API_?KEY|ACCESS_KEY(_ID)?|(SECRET|PRIVATE)_KEY|SECRET|PASSWORD|PASSWD|PASSPHRASE"
    r"|(DB|DATABASE|MYSQL|POSTGRES|PG|REDIS|MONGO|SMTP|MAIL|USER|ADMIN)_?(PASS|PWD)"
    r"|(API|ACCESS|AUTH|BEARER|REFRESH|SESSION)_TOKEN)" + _NUMBER
)
_LIKELY_NAME = re.compile(r"(KEY|TOKEN|_PASS|_PWD|_PAT)" + _NUMBER)
_API_KEY_INSIDE = re.compile(r"API_?KEYS?(_|$)")
_WORD_INSIDE = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)_")
_DESCRIBES_ONE = re.compile(r"_(FILE|PATH|URL|NAME|HEADER|ENV|VAR)$")

_LONGEST_UNMASKED = 24
_SHORTEST_CREDENTIAL = 8
_PLAIN_PIECE = re.compile(r"[A-Z]{1,15}|[A-Z]?[a-z]{1,15}([A-Z][a-z]{2,}){0,2}\d{0,2}|\w{0,4}")
_CREDENTIAL_WORD = re.compile(r"(?i)^(sk|pk|tok)[-_]|\bkey\d*\b|token(?![a-z])|secret|passw")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)(?=[\da-f]*[g-zA-Z])[A-Za-z\d]{16,}")

_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/]+)@")
_NAMED_PASSWORD = re.compile(
    r"(?i)[?&; ](?:password|pwd|api_?key|access_token|secret|sig|accountkey)=([^\s&;]+)"
)
_URL_KEY = re.compile(r"://([^\s:/@]{16,})@")
_WEBHOOK_TOKEN = re.compile(r"^https?://\S+/([\w-]{16,})/?$")
_JSON_FIELD = re.compile(r'"(\w+)"\s*:\s*("(?:[^"\\]|\\.)*")')


def is_certain_name(name: str) -> bool:
    """Whether a variable of this name holds a credential, whatever its value."""
    return bool(_CERTAIN_NAME.search(name.upper()))


def is_credential(name: str, value: str | None) -> bool:
    """Whether a variable holds a credential.

    A variable that is not set counts as a credential if its name could be one.
    """
    name, value = name.upper(), (value or "").strip()
    if is_certain_name(name):
        return True
    if _LIKELY_NAME.search(name):
        return not value or not _is_plain(value)
    if _DESCRIBES_ONE.search(name) or "/" in value or " " in value:
        return False
    if _API_KEY_INSIDE.search(name):
        return not value or not _is_plain(value)
    return bool(_WORD_INSIDE.search(name) and (not value or _RANDOM_RUN.search(value)))


def may_be_passphrase(name: str, value: str) -> bool:
    """Whether a setting is worth masking too: a long run of words under a name such as X_KEY."""
    return len(value) > _LONGEST_UNMASKED and bool(_LIKELY_NAME.search(name.upper()))


def passwords_in(value: str) -> list[re.Match[str]]:
    """The passwords inside a URL or a connection string. Each is group 1 of its match."""
    return [*_URL_PASSWORD.finditer(value), *_NAMED_PASSWORD.finditer(value)]


def keys_inside(name: str, value: str) -> Iterator[tuple[str, str]]:
    """The other credentials that a setting can hold, each with a name for its marker.

    They are a key in a URL's user name, the token that ends a webhook's address, and the secret
    fields of a JSON object, such as a service account's.
    """
    yield from ((f"{name}.key", key) for key in _URL_KEY.findall(value))
    if "HOOK" in name.upper():
        yield from ((f"{name}.token", token) for token in _WEBHOOK_TOKEN.findall(value))
    for field, literal in _JSON_FIELD.findall(value):
        with suppress(ValueError):
            if is_credential(field, text := json.loads(literal, strict=False)):
                yield f"{name}.{field}", text


def without_passwords(value: str) -> str:
    for match in passwords_in(value):
        value = value.replace(match[0], in_place_of_password(match, ""))
    return value


def in_place_of_password(match: re.Match[str], text: str) -> str:
    """The matched text, with `text` where the password stood."""
    whole = match.string
    return whole[match.start() : match.start(1)] + text + whole[match.end(1) : match.end()]


def _is_plain(value: str) -> bool:
    """Whether it reads as a setting does: `b`, `created_at`, `gpt-4o-mini`, `prompts/v2.txt`."""
    if _CREDENTIAL_WORD.search(value):
        return False
    pieces = re.split(r"[\W_]+", value)
    if len(value) < _SHORTEST_CREDENTIAL:
        return True
    # A random value can fall into short pieces, but they are not then mostly words.
    in_words = sum(len(piece) for piece in pieces if piece.isalpha())
    mostly_words = len(value) <= _LONGEST_UNMASKED or 2 * in_words > len(value)
    return mostly_words and all(map(_PLAIN_PIECE.fullmatch, pieces))
