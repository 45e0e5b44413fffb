"""What an HTTP error means: its cause, and whether to try again, slow down or stop."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from oloproof.core.records import Failure
from oloproof.core.values import as_text, parse_json

_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
)


def refusal(service: str, host: str, status: int, headers: Mapping[str, str], text: str) -> Failure:
    group = f"{service} answered HTTP {status} ({host})"
    data = parse_json(text)
    message = error_message(data) if isinstance(data, dict) else ""
    failure = Failure(f"{group}: {message}".removesuffix(": "), text, group=group)
    if status == 402 or (status < 500 and _SPENT.search(text)):
        return failure._replace(hint="The quota is spent. Add credit, then run again.", fatal=True)
    if status in (401, 403):
        return failure._replace(hint="Check the key, and what it may use.", fatal=True)
    if status in (408, 429) or status >= 500:
        return failure._replace(
            hint="Lower `concurrency`, or run again later."
            if status == 429
            else "Run again once it is well.",
            retryable=headers.get("x-should-retry") != "false",
            retry_after=retry_after(headers),
            throttled=status == 429,
            down=True,
        )
    if status < 400:
        return failure._replace(hint="Redirects are not followed. Give the final address.")
    if status == 404 and service == "provider":
        return failure._replace(hint="Check the model's name, and `base_url`: most end in /v1.")
    return failure._replace(hint="Check the address, the model's name and the request.")


def error_in_success(service: str, data: Any) -> Failure | None:
    if not isinstance(data, dict) or not data.get("error"):
        return None
    group = f"{service} answered 200 with an error"
    spent = bool(_SPENT.search(as_text(data["error"])))
    hint = "Run again once that is mended."
    failure = Failure(f"{group}: {error_message(data)}", as_text(data), hint, group=group)
    return failure._replace(fatal=spent, transient=_is_outage(service, data["error"]))


def _is_outage(service: str, error: Any) -> bool:
    """Its code is read as a status. With none, only the system's own error is a crash."""
    code = error.get("code") if isinstance(error, dict) else None
    if type(code) is not int or not 400 <= code < 600:
        return service != "system"
    return code in (401, 408, 429) or code >= 500


def error_message(data: dict[str, Any]) -> str:
    error = data.get("error") or data.get("detail") or data.get("message") or ""
    if isinstance(error, dict):
        error = error.get("message") or error
    return as_text(error).strip().split("\n")[0]


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            seconds = _seconds_until(value)
        if not math.isnan(seconds):
            return max(0, seconds)
    return None


def _seconds_until(date: str) -> float:
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) - time.time() if parts else math.nan
    except (ValueError, OverflowError):
        return math.nan
