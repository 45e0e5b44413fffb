"""The variables that tell a program where its model is, and what each one pointed at."""

from collections.abc import Mapping
from urllib.parse import urlsplit

_OPENAI = "https://api.openai.com/v1"
_ANTHROPIC = "https://api.anthropic.com"
_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL")


def redirected(base: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables to set for a program whose loopback address is `base`."""
    found = {name: f"{base}/{name}" for name in _VARIABLES}
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environ):
        spared = environ.get("NO_PROXY") or environ.get("no_proxy")
        hosts = ",".join(filter(None, (spared, urlsplit(base).hostname)))
        found |= {"NO_PROXY": hosts, "no_proxy": hosts}
    return found


def destination(target: str, environ: Mapping[str, str]) -> str | None:
    """The URL for a request to /VARIABLE/REST. None if it names no such variable."""
    name, slash, rest = target.removeprefix("/").partition("/")
    if name not in _VARIABLES:
        return None
    base = environ.get(name)
    if not base and name.startswith("OPENAI"):
        base = environ.get("OPENAI_BASE_URL") or environ.get("OPENAI_API_BASE") or _OPENAI
    elif not base:
        # Anthropic's own SDK adds /v1 itself, and @ai-sdk/anthropic expects it in the variable.
        base = _ANTHROPIC if rest.startswith("v1/") else f"{_ANTHROPIC}/v1"
    return base.rstrip("/") + slash + rest
