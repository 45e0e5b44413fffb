"""An exception in user code, as the fields of a Failure."""

from __future__ import annotations

import os
from typing import Any

from oloproof.sdk import TransientError
from oloproof.worker.child.convert import NotJson
from oloproof.worker.child.outages import is_outage

_HERE = os.path.dirname(os.path.abspath(__file__))
_LONGEST = 20_000


def describe(error: BaseException) -> dict[str, Any]:
    if isinstance(error, NotJson):
        hint = "Return text, numbers, lists, dicts, dataclasses or pydantic models."
        return {"cause": str(error), "hint": hint}
    name = type(error).__name__
    if isinstance(error, SystemExit):
        cause = f"the code called sys.exit({error.code!r})"
    else:
        cause = f"{name}: {_first_line(error)}".removesuffix(": ")
    try:
        detail, place = _traceback(error)
    except Exception:  # It needs imports, which fail once the code has used up every descriptor.
        detail, place = cause, ""
    failure: dict[str, Any] = {"cause": cause, "detail": detail, "group": f"{name} {place}"}
    failure["transient"] = is_outage(error)
    if isinstance(error, TransientError):
        wait = None if error.retry_after is None else float(error.retry_after)
        failure.update(
            retryable=bool(error.retryable), down=bool(error.retryable), retry_after=wait
        )
    return failure


def _traceback(error: BaseException) -> tuple[str, str]:
    """The traceback's text, and the file and line at which it ends."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [f for f in report.stack if not f.filename.startswith((_HERE, "<frozen"))]
    detail = "".join(report.format())
    if len(detail) > _LONGEST:
        detail = f"{detail[: _LONGEST // 2]}\n…\n{detail[-_LONGEST // 2 :]}"
    return detail, "".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in report.stack[-1:])


def _first_line(error: BaseException) -> str:
    try:
        return str(error).strip().split("\n")[0][:_LONGEST]
    except Exception:
        return ""
