"""Makes a function again from the pickle that `oloproof.evaluate` sent."""

from __future__ import annotations

import linecache
import pickle
from base64 import b64decode
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ssl import SSLContext


def unpickled(sent: dict[str, Any]) -> Any:
    for name, lines in sent["files"].items():
        linecache.cache[name] = (0, None, lines, name)  # Tracebacks then quote a notebook's cells.
    return pickle.loads(b64decode(sent["pickled"]))


def tls_context(authorities: bytes, check_hostname: bool, verify_mode: int) -> SSLContext:
    """A context like the caller's, which cannot itself be pickled."""
    import ssl

    context = ssl.create_default_context(cadata=authorities or None)
    context.check_hostname, context.verify_mode = check_hostname, ssl.VerifyMode(verify_mode)
    return context
