"""Reading a model's verdict. Whatever is in doubt is no verdict at all, and so never a pass."""

import re
from typing import Any, NamedTuple

from oloproof.core.values import is_number, parse_json
from oloproof.providers.replies import json_objects

_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")


class Verdict(NamedTuple):
    """A judge's verdict or score, with its reason."""

    value: bool | float
    rationale: str


def read_verdict(text: str, field: str, shown: str = "") -> Verdict | None:
    """Find the verdict in a judge's reply.

    The field "pass" holds a bool, and any other a number.
    """
    found = only_object(text, field, shown)
    if found is None:
        return None
    value, rationale = found[field], found.get("rationale")
    if not (isinstance(value, bool) if field == "pass" else is_number(value)):
        return None
    return Verdict(value, rationale if isinstance(rationale, str) else "")


def only_object(text: str, field: str, shown: str = "") -> dict[str, Any] | None:
    """The reply's object with this field, unless the reply gives the field several values."""
    found = [data for data in json_objects(text) if field in data]
    if re.search(rf'{field}\\?"\s*:', shown) and parse_json(_FENCE.sub("", text)) not in found:
        return None  # The case holds a verdict of its own, so one among prose may be a quotation.
    # A judge may quote a verdict that the output made up, even inside a broken object of its own.
    stated = {
        value.lower() for value in re.findall(rf'(?i)(?<!\\)"{field}"\s*:\s*([^\s,}}]+)', text)
    }
    if not found or len(stated) > 1 or any(each[field] != found[0][field] for each in found):
        return None
    return found[-1]


def verdict_schema(*fields: str) -> dict[str, Any]:
    """The schema of a judge's reply. It has no `minimum` or `maximum`, which Anthropic refuses."""
    kinds = {field: {"type": "boolean" if field == "pass" else "number"} for field in fields}
    return object_schema({"rationale": {"type": "string"}} | kinds)


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
