"""A JSON Schema that a user wrote, in place or in a file."""

from typing import Any

from oloproof.config.document import Section
from oloproof.config.text import shown
from oloproof.config.workspace import Workspace
from oloproof.errors import ConfigError, closest

# Keywords that only modify another, or belong to another draft, and are no misspellings.
_QUIET_KEYWORDS = (
    "then",
    "else",
    "minContains",
    "maxContains",
    "dependencies",
    "additionalItems",
    "$defs",
    "title",
)


def load_json_schema(section: Section, key: str, workspace: Workspace) -> Any:
    in_file = isinstance(section[key], str)
    source = workspace.read(section, key) if in_file else section[key]

    def check() -> Any:
        schema = parse_data(shown(workspace.root / section[key]), source) if in_file else source
        if mistake := mistake_in(schema):
            raise section.error(key, f"the schema is wrong: {mistake}", "Fix the schema.")
        return schema

    return workspace.cache.remember(["json schema", source], check)


def validator_for(schema: Any, check_formats: bool = False) -> Any:
    from jsonschema import Draft202012Validator, FormatChecker, validators
    from referencing import Registry

    # With a registry of its own, jsonschema never fetches a `$ref` from the network.
    kind = validators.validator_for(schema, default=Draft202012Validator)
    checker = FormatChecker() if check_formats else None
    return kind(schema, registry=Registry(), format_checker=checker)


def parse_data(name: str, text: str) -> Any:
    """A file of JSON or YAML."""
    import json

    from oloproof.config.yaml_reader import YamlReader

    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        reader = YamlReader(name, text)
    if reader.problems:
        raise ConfigError(*reader.problems)
    return reader.data


def mistake_in(schema: Any) -> str:
    from jsonschema import SchemaError
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        return "it must be a map of keywords"
    try:
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        return f"at {error.json_path}, {error.message[:200]}"
    except RecursionError:
        return "it nests too deep"
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    keywords = [*validator_for(schema).VALIDATORS]
    pending = [(Registry().resolver_with_root(root), root)]
    while pending:
        resolver, resource = pending.pop()
        for key in resource.contents if isinstance(resource.contents, dict) else ():
            # An unknown keyword checks nothing, so a misspelt one would pass everything.
            meant = closest(key, keywords) if key not in (*keywords, *_QUIET_KEYWORDS) else None
            if meant and len(key) > 3 and abs(len(key) - len(meant)) <= 1:
                return f"'{key}' is not a keyword; did you mean '{meant}'?"
        if isinstance(resource.contents, dict) and "$ref" in resource.contents:
            try:
                resolver.lookup(resource.contents["$ref"])
            except Unresolvable:
                reference = resource.contents["$ref"]
                return f"the $ref '{reference}' is not inside it, and none is ever fetched"
        pending += [(resolver.in_subresource(each), each) for each in resource.subresources()]
    return ""
