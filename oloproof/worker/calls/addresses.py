"""The variables that tell a program where its model is, and what each one pointed at."""

from collections.abc import Mapping
from urllib.parse import urlsplit

_OPENAI = "https://api.openai.com/v1"
_ANTHROPIC = "https://api.anthropic.com"


def base_urls(environ: Mapping[str, str]) -> dict[str, str]:
    """By variable. One of OpenAI's that is unset stands for the other, or else for the vendor."""
    new, old = environ.get("OPENAI_BASE_URL"), environ.get("OPENAI_API_BASE")
    return {
        "OPENAI_BASE_URL": new or old or _OPENAI,
        "OPENAI_API_BASE": old or new or _OPENAI,
        "ANTHROPIC_BASE_URL": environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC,
    }


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def redirected(ports: Mapping[str, int], environ: Mapping[str, str]) -> dict[str, str]:
    """The variables to set, given the loopback port for each origin. Each keeps its own path."""
    found = {
        name: urlsplit(url)
        ._replace(scheme="http", netloc=f"127.0.0.1:{ports[origin_of(url)]}")
        .geturl()
        for name, url in base_urls(environ).items()
    }
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environ):
        spared = environ.get("NO_PROXY") or environ.get("no_proxy")
        hosts = ",".join(filter(None, (spared, "127.0.0.1")))
        found |= {"NO_PROXY": hosts, "no_proxy": hosts}
    return found


def destination(origin: str, target: str) -> str | None:
    """The URL for a request to an origin's port. None if its target could name another host."""
    if not target.startswith("/"):
        return None
    # Anthropic's own SDK adds /v1 itself, and @ai-sdk/anthropic expects it in the variable.
    lacks_version = origin == _ANTHROPIC and not target.startswith("/v1/")
    return f"{origin}/v1{target}" if lacks_version else origin + target
