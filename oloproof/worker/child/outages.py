"""Tells an outage from a crash. An outage says nothing about the system, so it is tried again.

No client library can be imported here, so their errors are known by their names and statuses.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from oloproof.core.posix import KILL_SIGNALS
from oloproof.sdk import TransientError

TRY_AGAIN = 75  # EX_TEMPFAIL

_REFUSALS = (401, 402, 403, 408, 429)
_IN_NAMES = (
    *("Timeout", "TimedOut", "DeadlineExceeded", "RateLimit", "Throttl", "ServiceUnavailable"),
    *("ConnectError", "ConnectionError", "ConnectionFailure", "ConnectionClosed", "Disconnected"),
    *("NetworkError", "ProxyError", "RemoteProtocolError", "ChunkedEncoding", "IncompleteRead"),
    *("gaierror", "SSLError"),
)
_STATUS_PATHS = (
    *("status_code", "status", "code", "http_status"),
    *("response.status_code", "response.status", "response.ResponseMetadata.HTTPStatusCode"),
)


def is_outage_exit(status: int) -> bool:
    """Whether a process asked for a retry, or was killed from outside. A shell adds 128."""
    return status == TRY_AGAIN or -status in KILL_SIGNALS or status - 128 in KILL_SIGNALS


def is_outage(error: BaseException) -> bool:
    return any(map(_is_outage_itself, _chain(error)))


def _chain(error: BaseException) -> Iterator[BaseException]:
    pending, seen = [error], set()
    while pending:
        error = pending.pop()
        if id(error) not in seen:
            seen.add(id(error))
            yield error
            group = _find(error, "exceptions")
            linked = [error.__cause__, error.__context__, _find(error, "reason")]
            linked += group if isinstance(group, (list, tuple)) else ()
            pending += [each for each in linked if isinstance(each, BaseException)]


def _is_outage_itself(error: BaseException) -> bool:
    if isinstance(error, SystemExit):
        return error.code == TRY_AGAIN
    if isinstance(error, (TransientError, KeyboardInterrupt)):
        return True
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    names += f" {_find(error, 'response.Error.Code')}"  # Where botocore says what went wrong.
    if any(part in names for part in _IN_NAMES):
        return True
    if "OperationalError" in names and "connect" in str(error.args).lower():
        return True  # Database drivers have one class for a lost server and for bad SQL.
    if isinstance(exited := _find(error, "returncode"), int) and is_outage_exit(exited):
        return True
    statuses = (_find(error, path) for path in _STATUS_PATHS)
    return any(isinstance(n, int) and (n in _REFUSALS or 500 <= n < 600) for n in statuses)


def _find(value: Any, path: str) -> Any:
    try:
        for step in path.split("."):
            value = value[step] if isinstance(value, dict) else getattr(value, step)
    except Exception:
        return None
    return value
