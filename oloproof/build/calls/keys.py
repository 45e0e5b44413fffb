"""The digests under which a model call is stored. Changing one would pay for its calls again."""

from oloproof.core.calls import Kind, Request
from oloproof.core.canonical import compact, digest_bytes, quoted
from oloproof.store.calls import Split


def signature_of(request: Request, routing: str, body: Split) -> str:
    """A digest of the request alone, as it is with this `routing`."""
    outline = compact((request.method, request.url, routing, body.outline))
    return digest_bytes(outline.encode()) + ("u" if request.by_user else "")


def key_of(
    kind: str, version: str, remote_state: str, scope: str, signature: str, occurrence: int
) -> str:
    """The key under which a call is replayed. An embedding's is shared by every target."""
    if kind == Kind.EMBEDDING:
        return _digest(version, signature)
    key = _digest(version, scope, signature, occurrence)
    return _digest(key, remote_state) if kind == Kind.LISTED and remote_state else key


def place_of(version: str, scope: str, kind: str, position: int) -> str:
    """Names a target's call by its position among those of its kind, whatever it asked."""
    return _digest(version, scope, kind, position)


def _digest(*parts: str | int) -> str:
    """The digest of the parts as a JSON list, which takes `compact` far longer to write."""
    written = [quoted(part) if isinstance(part, str) else str(part) for part in parts]
    return digest_bytes(f"[{','.join(written)}]".encode())
