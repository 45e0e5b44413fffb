"""An exception in user code, as the fields of a Failure."""

from __future__ import annotations

import os
from typing import Any

from oloproof.sdk import TransientError
from oloproof.worker.child.convert import NotJson

_HERE = os.path.dirname(os.path.abspath(__file__))
_LONGEST = 20_000


def describe(error: BaseException) -> dict[str, Any]:
    import traceback

    if isinstance(error, NotJson):
        hint = "Return text, numbers, lists, dicts, dataclasses or pydantic models."
        return {"cause": str(error), "hint": hint}
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [f for f in report.stack if not f.filename.startswith((_HERE, "<frozen"))]
    detail = "".join(report.format())
    if len(detail) > _LONGEST:
        detail = f"{detail[: _LONGEST // 2]}\n…\n{detail[-_LONGEST // 2 :]}"
    name = type(error).__name__
    if isinstance(error, SystemExit):
        cause = f"the code called sys.exit({error.code!r})"
    else:
        cause = f"{name}: {_first_line(error)}".removesuffix(": ")
    place = "".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in report.stack[-1:])
    failure: dict[str, Any] = {"cause": cause, "detail": detail, "group": f"{name} {place}"}
    if isinstance(error, TransientError):
        wait = None if error.retry_after is None else float(error.retry_after)
        failure.update(
            retryable=bool(error.retryable), down=bool(error.retryable), retry_after=wait
        )
    return failure


def _first_line(error: BaseException) -> str:
    try:
        return str(error).strip().split("\n")[0][:_LONGEST]
    except Exception:
        return ""
