"""A JSON Schema as promptfoo reads it: in draft 7, with its formats and JavaScript's patterns."""

from typing import Any

from jsonschema import FormatChecker

from oloproof.config.json_schema import mistake_in, parse_data
from oloproof.config.schema_facts import formats_in, root_types
from oloproof.promptfoo.nodes import Unsupported
from oloproof.promptfoo.transforms import as_python_pattern

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def schema_item(value: Any) -> dict[str, Any]:
    written = parse_data("the schema", value) if isinstance(value, str) else value
    if written is None:
        written = {}
    if not isinstance(written, dict):
        raise Unsupported("its value is not a schema")
    schema = _with_patterns(written)
    if _has_old_keywords(written):
        schema = {"$schema": _DRAFT_7} | schema
    if mistake := mistake_in(schema):
        raise Unsupported(f"its schema is wrong: {mistake}")
    if "string" in root_types(schema):
        raise Unsupported("its schema is of a text, which oloproof would not first parse as JSON")
    if unknown := set(formats := formats_in(schema)) - FormatChecker().checkers.keys():
        raise Unsupported(
            f"the format '{min(unknown)}' cannot be checked. Write a `pattern` for it"
        )
    return {"type": "json_schema", "schema": schema} | ({"check_formats": True} if formats else {})


def _with_patterns(part: Any) -> Any:
    if isinstance(part, list):
        return [*map(_with_patterns, part)]
    if not isinstance(part, dict):
        return part
    return {
        key: as_python_pattern(each)
        if key == "pattern" and isinstance(each, str)
        else _with_patterns(each)
        for key, each in part.items()
    }


def _has_old_keywords(part: Any) -> bool:
    """Whether it uses something that later drafts dropped."""
    if isinstance(part, dict) and ("dependencies" in part or isinstance(part.get("items"), list)):
        return True
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return any(map(_has_old_keywords, inner))
