"""What an HTTP error means: its cause, and whether to try again, slow down or stop."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from oloproof.apis.shapes import BAD_GATEWAY, objects, status_in
from oloproof.core.records import Failure
from oloproof.core.values import as_text, lookup, parse_json

_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
    r"|credit balance is too low|reached your specified( \w+)? API usage limits"
)
_FLAGGED = re.compile(r"(?i)moderat|flagged|guardrail|content.?(policy|filter)|usage guidelines")
_ABOUT_THE_KEY = re.compile(
    r"(?i)key\b|credential|authenticat|unauthori[sz]ed|permission|\btoken\b|access to model"
)
_BAD_KEY = re.compile(r"(?i)api.?key.(not valid|invalid|expired)|(invalid|incorrect).api.?key")
_NO_MODEL = re.compile(
    r"(?i)(invalid|unknown|no such|no healthy).(model|deployment)|\bmodel\b.{0,120}"
    r"(not.(found|exist|available|loaded|a valid)|is invalid|decommissioned|deprecated)"
)
_TOO_LONG = re.compile(r"(?i)context.?(length|window)|too (long|large|many tokens)")
# Only a model's refusals are searched for these. In a user's own service they may be an answer.
_ABOUT_THE_SERVER = re.compile(r"(?i)upstream|overloaded|temporarily|at capacity|try again later")
_ABOUT_THE_ACCOUNT = re.compile(
    r"budget_exceeded|[Bb]udget has been exceeded|billing_(hard_limit_reached|not_active)"
    r"|[Ii]nsufficient (balance|credits|funds)"
    r"|(organization|account|project) (has been|is) (disabled|deactivated|suspended)"
)
_KEY_HINT = "Check the key, and what it may use."


def refusal(service: str, host: str, status: int, headers: Mapping[str, str], text: str) -> Failure:
    group, data = f"{service} answered HTTP {status} ({host})", error_body(parse_json(text))
    failure = Failure(f"{group}: {error_message(data)}".removesuffix(": "), text, group=group)
    return _classified(failure, service, status, headers, data)


def lacks_model(status: int, text: str) -> bool:
    """Whether a refusal says that the model is not there, which is no verdict on the request."""
    message = error_message(error_body(parse_json(text)))
    return status in (404, 405, 410) or bool(_NO_MODEL.search(message))


def blames_input(status: int, text: str) -> bool:
    """Whether a refusal says that the request is too long, or that moderation flagged it."""
    return status == 413 or bool(_TOO_LONG.search(text) or _FLAGGED.search(text))


def blames_server(status: int, text: str) -> bool:
    """Whether a model's 4xx is about the account, or the server's state, as Bedrock's 424 is."""
    if _ABOUT_THE_ACCOUNT.search(text):
        return True
    is_about_it = status in (409, 421, 423, 424, 425, 498) or _ABOUT_THE_SERVER.search(text)
    return bool(is_about_it) and not (blames_input(status, text) or lacks_model(status, text))


def error_in_success(service: str, data: Any) -> Failure | None:
    """An error's code is read as its status. With none, only the system's own error is a crash."""
    if not (data := error_body(data)).get("error"):
        return None
    status = status_in(data["error"]) or (400 if service == "system" else BAD_GATEWAY)
    return broken_reply(service, error_message(data), status, data)


def broken_reply(service: str, message: str, status: int, data: Any) -> Failure:
    """For a reply with status 200 and an error inside it, which stands for `status`."""
    group = f"{service} answered 200 with an error"
    failure = Failure(f"{group}: {message}", as_text(data), group=group)
    return _classified(failure, service, status, {}, error_body(data))


def error_body(data: Any) -> dict[str, Any]:
    """The object that holds an error. Gemini sends it inside a list."""
    if isinstance(data, list) and len(data) == 1 and isinstance(lookup(data, ["0", "error"]), dict):
        data = data[0] if "status" in data[0]["error"] else None
    return data if isinstance(data, dict) else {}


def error_message(data: dict[str, Any]) -> str:
    error = data.get("error") or data.get("detail") or data.get("message") or ""
    if isinstance(error, dict):
        error = error.get("message") or error
    return as_text(error).strip().split("\n")[0]


def retry_after(headers: Mapping[str, str], data: dict[str, Any]) -> float | None:
    """The seconds that a service asks for, in a header or in Google's RetryInfo."""
    details = objects(lookup(data, ["error", "details"]))
    delays = (as_text(each.get("retryDelay", "")).removesuffix("s") for each in details)
    asked = [
        (headers.get("retry-after-ms", ""), 0.001),
        (headers.get("retry-after", ""), 1),
        *((delay, 1) for delay in delays),
    ]
    for value, unit in asked:
        try:
            seconds = float(value) * unit
        except ValueError:
            seconds = _seconds_until(value)
        if not math.isnan(seconds):
            return max(0, seconds)
    return None


def _classified(
    failure: Failure, service: str, status: int, headers: Mapping[str, str], data: dict[str, Any]
) -> Failure:
    text = failure.detail
    if status == 402 or (_SPENT.search(text) and status not in (500, 503)):
        return failure._replace(hint="The quota is spent. Add credit, then run again.", fatal=True)
    if status == 401 or (status == 400 and _BAD_KEY.search(error_message(data))):
        return failure._replace(hint=_KEY_HINT, fatal=True)
    if status == 403:
        return _forbidden(failure, error_message(data) or text)
    if status in (408, 429) or status >= 500:
        advice = "Lower `concurrency`, or run again later." if status == 429 else ""
        return failure._replace(
            hint=advice or "Run again when the service is back.",
            retryable=headers.get("x-should-retry") != "false",
            retry_after=retry_after(headers, data),
            throttled=status == 429,
            down=True,
        )
    if status < 400:
        return failure._replace(hint="Redirects are not followed. Give the final address.")
    if status == 404 and service == "provider":
        return failure._replace(hint="Check the model's name, and `base_url`: most end in /v1.")
    return failure._replace(hint="Check the address, the model's name and the request.")


def _forbidden(failure: Failure, message: str) -> Failure:
    """A 403 stops the build only if it blames the key. A flagged input is that case's result."""
    if _FLAGGED.search(message):
        return failure._replace(hint="The service's moderation refused this input.", forbidden=True)
    if _ABOUT_THE_KEY.search(message):
        return failure._replace(hint=_KEY_HINT, fatal=True)
    hint = "The service refused this request. If it refuses them all, check the key."
    return failure._replace(hint=hint, forbidden=True, transient=True)


def _seconds_until(date: str) -> float:
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) - time.time() if parts else math.nan
    except (ValueError, OverflowError):
        return math.nan
