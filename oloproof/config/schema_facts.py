"""What a user's JSON Schema describes: the type of its root, and the formats that it names."""

from typing import Any

_IMPLIED_TYPES = {
    "string": ("pattern", "minLength", "maxLength", "format"),
    "object": ("required", "properties", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"),
}


def root_types(schema: Any) -> set[str]:
    """The JSON types that a schema says its root has, by `type` or else by its other keywords."""
    from referencing import Registry, Resource
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    pending = [(Registry().resolver_with_root(root), schema)]
    types: set[str] = set()
    seen: set[int] = set()
    while pending:
        resolver, part = pending.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        if "type" in part:
            types.update([part["type"]] if isinstance(part["type"], str) else part["type"])
            continue
        types.update(name for name, keys in _IMPLIED_TYPES.items() if part.keys() & keys)
        values = [part["const"]] if "const" in part else part.get("enum", ())
        types.update(map(type_of, values))
        if "$ref" in part:
            resolver = resolver.in_subresource(DRAFT202012.create_resource(part))
            target = resolver.lookup(part["$ref"])
            pending.append((target.resolver, target.contents))
        for key in ("allOf", "anyOf", "oneOf"):
            pending += [(resolver, branch) for branch in part.get(key, ())]
    return types


def type_of(value: Any) -> str:
    """A JSON value's type, as a schema names it."""
    names = {str: "string", dict: "object", list: "array", bool: "boolean", type(None): "null"}
    return names.get(type(value), "number")


def formats_in(schema: Any) -> list[str]:
    """The value of every `format` keyword. A property that is called "format" is not one."""
    from referencing import Resource
    from referencing.jsonschema import DRAFT202012

    pending, formats = [Resource.from_contents(schema, default_specification=DRAFT202012)], set()
    while pending:
        resource = pending.pop()
        if isinstance(resource.contents, dict) and "format" in resource.contents:
            formats.add(resource.contents["format"])
        pending += resource.subresources()
    return sorted(formats)
