"""Fits a JSON Schema to what a vendor can enforce. Replies are checked against the original."""

import json
from typing import Any

from oloproof.apis.shapes import Data

_DEFINITIONS = ("$defs", "definitions")
_COMBINED = ("anyOf", "oneOf", "allOf")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_IN_STRICT_MODE = {
    *("type", "title", "description", "enum", "const", "$ref", "$schema", "anyOf", *_DEFINITIONS),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *(
        "pattern",
        "format",
        "multipleOf",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
    ),
}


class _Unfit(Exception):
    pass


def fits_strict(schema: Any) -> bool:
    """Whether OpenAI's strict mode takes it as it is. Only then does OpenAI enforce it."""
    return schema.get("type") == "object" and "anyOf" not in schema and _is_strict(schema)


def for_anthropic(schema: Any) -> Data | None:
    """With every object closed, and each keyword that Anthropic refuses moved into a description.

    None if that would shut out what the schema is for, as it would for an object with any keys.
    """
    try:
        return _adapted(schema)
    except _Unfit:
        return None


def _is_strict(node: Any) -> bool:
    if not isinstance(node, dict) or not node.keys() <= _IN_STRICT_MODE:
        return False
    if "$ref" in node:
        return len(node) == 1
    kinds, properties = _types(node), node.get("properties", {})
    if not (kinds or "anyOf" in node) or node.get("format", "date") not in _FORMATS:
        return False
    is_closed = node.get("additionalProperties") is False and {*node.get("required", ())} == {
        *properties
    }
    if ("object" in kinds and not is_closed) or ("array" in kinds and "items" not in node):
        return False
    named = (each for key in ("properties", *_DEFINITIONS) for each in node.get(key, {}).values())
    inner = [*named, *node.get("anyOf", ()), *([node["items"]] if "items" in node else ())]
    return all(map(_is_strict, inner))


def _adapted(node: Any) -> Data:
    if not isinstance(node, dict):
        raise _Unfit
    kept: Data = {}
    moved: Data = {}
    for key, value in node.items():
        if key in ("properties", *_DEFINITIONS) and isinstance(value, dict):
            kept[key] = {name: _adapted(each) for name, each in value.items()}
        elif key in _COMBINED and isinstance(value, list):
            kept["anyOf" if key == "oneOf" else key] = [*map(_adapted, value)]
        elif key == "items":
            kept[key] = _adapted(value)
        elif _is_accepted(key, value):
            kept[key] = value
        elif key not in ("$schema", "$id", "$comment", "additionalProperties"):
            moved[key] = value
    if "object" in _types(node) or "properties" in node:
        has_any_keys = not node.get("properties") or isinstance(
            node.get("additionalProperties"), dict
        )
        if (
            has_any_keys and node.get("additionalProperties") is not False
        ) or "patternProperties" in node:
            raise _Unfit
        kept = {"type": "object", "properties": {}} | kept | {"additionalProperties": False}
    if not kept.keys() & {"type", "enum", "const", "$ref", *_COMBINED}:
        raise _Unfit
    if moved:
        rules = f"It must also meet {json.dumps(moved, ensure_ascii=False)}."
        kept["description"] = f"{kept.get('description', '')} {rules}".strip()
    return kept


def _is_accepted(key: str, value: Any) -> bool:
    if key in ("enum", "const"):
        items = value if key == "enum" and isinstance(value, list) else [value]
        return not any(isinstance(each, dict | list) for each in items)
    if key == "format":
        return value in (*_FORMATS, "uri")
    if key == "minItems":
        return value in (0, 1)
    return key in ("type", "title", "description", "required", "$ref")


def _types(node: Data) -> list[Any]:
    kind = node.get("type", [])
    return kind if isinstance(kind, list) else [kind]
