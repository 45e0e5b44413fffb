"""Lists the credentials and headers of a request that its server may have insisted on.

They are kept out of its key, so that adding a header or rotating a key pays for nothing. But a
reply is replayed only to a request that still meets them.

A requirement is a list of alternatives, as in `api-key $MODEL_KEY|authorization $MODEL_KEY`. Each
has a header or a parameter, and may say where its value came from:

    $NAME    a key that is in this variable
    +NAME    a key that is made of this variable and something else
    #1a2b3c  a key that is in no variable, by its checksum
    =NAME    any other value that is in this variable
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import parse_qsl, urlsplit

from oloproof.core.credentials import is_credential
from oloproof.core.secrets import Secrets, checksum
from oloproof.worker.calls.credentials import Headers, is_secret
from oloproof.worker.calls.headers import is_custom

# Any other bearer token may be one that a sign-in gives anew for each run.
_VENDORS_KEY = re.compile(r"sk-|gsk_|xai-|AIza|hf_|pplx-|csk-|nvapi-|fw_")
_SHORTEST_TELLING = 8
_SCHEMES = {"": "bare", "bearer": "bearer"}  # Any other word may be a part of the secret.


def requirements_of(headers: Headers, url: str, secrets: Secrets) -> list[str]:
    """One for each custom header, and one for each credential, wherever that is sent."""
    ways: defaultdict[str, set[str]] = defaultdict(set)
    for name, value in [*headers, *parse_qsl(urlsplit(url).query)]:
        name, (scheme, _, key) = name.lower(), value.strip().rpartition(" ")
        if _is_a_credential(name, key, secrets):
            place = _place(name, scheme)
            ways[key].update(f"{place} {source}".strip() for source in _sources(name, key, secrets))
    custom = {_custom(name.lower(), value.strip(), secrets) for name, value in headers} - {""}
    return sorted({"|".join(sorted(each)) for each in ways.values()} | custom)


def meets(sent: Sequence[str], required: Sequence[str]) -> bool:
    """Whether one request's requirements meet those of another."""
    if sent == required:
        return True
    offers = [set(way.split()) for each in sent for way in each.split("|")]
    return all(
        any(_covers(offer, set(way.split())) for way in each.split("|") for offer in offers)
        for each in required
    )


def _covers(offer: set[str], wanted: set[str]) -> bool:
    """A variable's key may stand for one that was in a file, as in CI or under --replay-only."""
    has_variable = any(word.startswith("$") for word in offer)
    return all(has_variable and word.startswith("#") for word in wanted - offer)


def key_variables(requirements: Sequence[str]) -> list[str]:
    """The variables that a request's keys came from."""
    return re.findall(r" [$+](\w+)", " ".join(requirements))


def _custom(name: str, value: str, secrets: Secrets) -> str:
    """An empty header is as good as none. A short value may be in some variable by chance."""
    if not (value and is_custom(name)):
        return ""
    is_telling = len(value) >= _SHORTEST_TELLING and not _is_a_credential(name, value, secrets)
    variables = sorted(secrets.variables_holding(value)) if is_telling else []
    return "|".join(f"{name} ={variable}" for variable in variables) or name


def _is_a_credential(name: str, value: str, secrets: Secrets) -> bool:
    """`Bearer None` is not one. AWS's session token is left out, as only some logins have one."""
    if not (value and is_secret(name)) or name == "cookie" or name.startswith("x-amz-"):
        return False
    return secrets.is_in_a_variable(value) or is_credential("A_KEY", value)


def _place(name: str, scheme: str) -> str:
    """The scheme of `authorization` is in the request's key already."""
    if name == "authorization":
        return name
    return f"{name} {_SCHEMES.get(scheme.lower(), 'other')}"


def _sources(place: str, key: str, secrets: Secrets) -> list[str]:
    """A key is known by its variable, or else by a checksum if it is of a kind that lasts.

    A number at the end of a variable's name is dropped, since a pool of keys is one credential.
    """
    variables = secrets.variables_holding(key)
    held = {} if variables else secrets.secret_variables()
    if variables := variables or [name for name, value in held.items() if key in value]:
        return [f"${name.rstrip('_0123456789')}" for name in variables]
    if parts := [f"+{name}" for name, value in held.items() if value in key]:
        return parts
    is_lasting = _VENDORS_KEY.match(key) or place.endswith("api-key")
    return [f"#{checksum('a key', key)}" if is_lasting else ""]
