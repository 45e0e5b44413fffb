"""Reading a model's verdict. Whatever is in doubt is no verdict at all, and so never a pass."""

import re
from typing import Any, NamedTuple

from oloproof.core.values import is_number, parse_json
from oloproof.providers.replies import json_objects

_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")


class Verdict(NamedTuple):
    value: bool | float
    rationale: str


def read_verdict(text: str, field: str, shown: str = "") -> Verdict | None:
    """The field "pass" holds a bool, and any other a number."""
    found = [data for data in json_objects(text) if field in data]
    if re.search(rf'{field}\\?"\s*:', shown) and parse_json(_FENCE.sub("", text)) not in found:
        return None  # The case holds a verdict of its own, so one among prose may be a quotation.
    # A judge may quote a verdict that the output made up, even inside a broken object of its own.
    stated = {
        value.lower() for value in re.findall(rf'(?i)(?<!\\)"{field}"\s*:\s*([^\s,}}]+)', text)
    }
    if not found or len(stated) > 1:
        return None
    value, rationale = found[-1][field], found[-1].get("rationale")
    if not (isinstance(value, bool) if field == "pass" else is_number(value)):
        return None
    return Verdict(value, rationale if isinstance(rationale, str) else "")


def verdict_schema(*fields: str) -> dict[str, Any]:
    """With no `minimum` or `maximum`, which Anthropic refuses."""
    kinds = {field: {"type": "boolean" if field == "pass" else "number"} for field in fields}
    return {
        "type": "object",
        "properties": {"rationale": {"type": "string"}} | kinds,
        "required": ["rationale", *fields],
        "additionalProperties": False,
    }
