"""Which addresses may be model calls. Workers import this, so it needs only Python 3.9."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

NATIVE = "NATIVE"
"""Stands for the method of a call that is made in native code, of which nothing can be read."""

MANNER = "oloproof-manner"
"""The name of a header that is never sent. It puts a fact about a request's client in its key."""

STOPPED_WAITING = "a timeout, as your code stopped waiting for it"
"""The cause of a timeout that a second model's answer can make up for, as in a hedged request."""

_PATHS = {
    "openai_chat": r"/chat/completions$",
    "openai_responses": r"/responses$",
    "openai_embeddings": r"/embeddings$",
    "anthropic": r"/messages$|/anthropic/models/[^/]+:(rawPredict|streamRawPredict)$",
    "gemini": r":(generateContent|streamGenerateContent)$",
    "gemini_embeddings": r":(embedContent|batchEmbedContents)$",
    "bedrock": r"/model/.+/converse(-stream)?$",
}
_API = re.compile("|".join(f"(?P<{name}>{path})" for name, path in _PATHS.items()))

# A vendor charges for these too, although nothing here can read them.
_OTHER_PAID = re.compile(
    r"(/(completions|responses|embeddings|rerank|embed|chat|ocr|interactions|compact)|/(audio|images)/\w+|:predict"
    r"|/invoke(-with-response-stream)?)$"
)
_MODEL_LIST = re.compile(r"/(v\d\w*|openai)/models(/[^:]*)?$|^/models/?$|^/api/tags$")
_HEALTH = re.compile(
    r"/(health(z|_?check)?|readyz?|livez|ping)(/\w+)?/?$|^/(status|api/(version|ps))$"
)
_OTHER_MODEL = re.compile(
    r"(/rerank(ing)?|/embed|(?<!/chat)/completions|^/api/(chat|generate)|/audio/\w+)/?$"
)
_KEEP_ALIVE = re.compile(rb"(?:(?::|event: ?ping\r?\ndata:).*\n\s*)+")
_VENDORS = re.compile(
    r"(\w+\.)?api\.(openai\.com|mistral\.ai|x\.ai)|openrouter\.ai|integrate\.api\.nvidia\.com"
    r"|api\.(anthropic|groq|deepseek|cohere|voyageai|deepinfra)\.com"
    r"|api\.(together|fireworks|cerebras|sambanova|cohere|moonshot|jina)\.ai|api\.together\.xyz"
    r"|[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com"
    r"|(generativelanguage|([\w-]+-)?aiplatform)\.googleapis\.com"
    r"|bedrock-runtime(-fips)?\.[\w-]+\.amazonaws\.com"
)


@lru_cache(256)
def api_at(path: str) -> str | None:
    """The name of the API that has this path. The request's body must still be checked."""
    found = _API.search(path.rstrip("/"))
    return found.lastgroup if found else None


@lru_cache(256)
def is_vendor(host: str) -> bool:
    """Whether the host is known to serve only models, and so never the user's own code."""
    return bool(_VENDORS.fullmatch(host.lower()))


def is_other_paid_call(host: str, path: str) -> bool:
    return is_vendor(host) and bool(_OTHER_PAID.search(path))


def is_moderation(path: str) -> bool:
    """OpenAI's moderation is no model call, but is recorded as if `replay_also` named it."""
    return path.rstrip("/").endswith("/moderations")


def is_model_list(method: str, path: str) -> bool:
    """Whether a request lists a server's models, as applications do to see whether it is up."""
    return method == "GET" and bool(_MODEL_LIST.search(path))


@lru_cache(256)
def is_watched(method: str, url: str) -> bool:
    """Whether a request's outage counts, although it is no call that can be read.

    These are lists of models, health checks, and calls such as a reranker's, on any host.
    """
    parts = urlsplit(url)
    if method not in ("GET", "HEAD"):
        return method == "POST" and bool(_OTHER_MODEL.search(parts.path))
    # Ollama is checked at its root. A web site's front page has no port in its address.
    is_root = parts.path in ("", "/") and not parts.query and ":" in parts.netloc
    return is_root or is_model_list(method, parts.path) or bool(_HEALTH.search(parts.path))


def is_keep_alive(piece: bytes) -> bool:
    """Whether a piece of a stream is only a ping or a comment, which a stalled model sends too."""
    return bool(_KEEP_ALIVE.fullmatch(piece))


def is_listed(url: str, globs: Sequence[str]) -> bool:
    """Whether one of `replay_also`'s globs matches the URL, with or without its query."""
    forms = (url, url.partition("?")[0])
    return any(fnmatchcase(form, glob) for glob in globs for form in forms)
