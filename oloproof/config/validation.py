"""Checking a document against its schema, in words that a user can act on."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from jsonschema import Draft7Validator, FormatChecker, ValidationError

from oloproof.config.formats import DATA_FORMATS, TEXT_FORMATS
from oloproof.config.schemas import facets
from oloproof.core.values import Location, brief, is_number
from oloproof.errors import closest, suggest
from oloproof.expr import ExpressionError

_TYPES = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a map of keys",
    "null": "null",
}
_LIMITS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
}
_WORDS = {"yes": True, "on": True, "no": False, "off": False}


class Mistake(NamedTuple):
    """One way in which a document breaks its schema."""

    at: Location
    message: str
    hint: str
    breaks: Location | None  # The value that later checks can no longer rely on.


class Normalizer:
    """Reads scalars as the schema means them, and gathers each map's defaults."""

    def __init__(self, root: Any, typed: dict[Location, str]) -> None:
        self._root = root
        self._typed = typed
        self.defaults: dict[Location, dict[str, Any]] = {}

    def normalize(self, value: Any, node: Any, at: Location = ()) -> Any:
        schemas = list(facets(self._root, node, value))
        types = [schema.get("type") for schema in schemas]
        if ["string", "number"] in types and at in self._typed:
            return self._typed[at]
        if "boolean" in types and isinstance(value, str):
            return _WORDS.get(value.lower(), value)
        if "integer" in types and isinstance(value, float) and value.is_integer():
            return int(value)
        if isinstance(value, list):
            item = next((schema["items"] for schema in schemas if "items" in schema), None)
            return [self.normalize(each, item, (*at, index)) for index, each in enumerate(value)]
        if isinstance(value, dict):
            return self._normalize_map(value, schemas, at)
        return value

    def _normalize_map(self, value: dict[str, Any], schemas: list[Any], at: Location) -> Any:
        known = {key: node for s in schemas for key, node in s.get("properties", {}).items()}
        other = next(
            (s["additionalProperties"] for s in schemas if "additionalProperties" in s), None
        )
        for key, node in known.items():
            for schema in facets(self._root, node, None):
                if "default" in schema:
                    self.defaults.setdefault(at, {}).setdefault(key, schema["default"])
                if schema.get("default") == {} and key not in value:
                    self.normalize({}, node, (*at, key))
        return {
            key: self.normalize(v, known.get(key, other), (*at, key)) for key, v in value.items()
        }


def mistakes(data: Any, schema: Any) -> Iterator[Mistake]:
    checker = FormatChecker(formats=())
    for kind, formats in ((str, TEXT_FORMATS), (object, DATA_FORMATS)):
        for name, check in formats.items():
            checker.checks(name, raises=ExpressionError)(_only(kind, check))
    for error in Draft7Validator(schema, format_checker=checker).iter_errors(data):
        yield from _explain(error, schema)


def _only(kind: type, check: Callable[[Any], object]) -> Callable[[Any], bool]:
    def conforms(value: Any) -> bool:
        if isinstance(value, kind):
            check(value)
        return True

    return conforms


def _explain(error: ValidationError, root: Any) -> Iterator[Mistake]:
    at: Location = tuple(error.absolute_path)
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator not in ("additionalProperties", "required"):
        yield Mistake(at, *_wrong_value(error, _name(at)), at)
        return
    known = schema.get("properties", {})
    unused = [key for key in known if key not in value]
    meant = {key: closest(key, unused) for key in value if key not in known}
    if error.validator == "additionalProperties":
        for key, guess in meant.items():
            hint = f"Did you mean '{guess}'?" if guess else suggest(key, known)
            broken = (*at, guess) if guess else None
            yield Mistake((*at, key), f"unknown key '{key}' in {_name(at)}", hint, broken)
        return
    for key in schema["required"]:
        # Where unknown keys are refused, a misspelt one has been reported with its suggestion.
        if key not in value and not (key in meant.values() and "additionalProperties" in schema):
            hint = "".join(s.get("description", "") for s in facets(root, known[key], None))
            yield Mistake(at, f"{_name(at)} needs '{key}'", hint, (*at, key))


def _wrong_value(error: ValidationError, name: str) -> tuple[str, str]:
    value: Any = error.instance
    wanted: Any = error.validator_value
    schema: Any = error.schema
    about = schema.get("description", "")
    match error.validator:
        case "format":
            return f"{name}: {error.cause}".strip(), ""
        case "enum":
            return f"{name} cannot be {brief(value)}", suggest(str(value), map(str, wanted))
        case "type":
            types = [wanted] if isinstance(wanted, str) else wanted
            expected = " or ".join(_TYPES[each] for each in types)
            if not error.absolute_path:
                about = "`oloproof init demo` writes one of each file, to start from."
            actual = "empty" if value is None else brief(value)
            return f"{name} must be {expected}, not {actual}", _type_hint(value, types) or about
        case "minLength" | "minItems" if wanted == 1:
            return f"{name} is empty", about
        case "minItems" | "maxItems":
            return f"{name} must have {wanted} items", about
        case limit if limit in _LIMITS:
            percent = is_number(value) and "aximum" in limit and wanted == 1 < value <= 100
            hint = f"Did you mean {value / 100:g}?" if percent else about
            return f"{name} must be {_LIMITS[limit]} {wanted}, not {value}", hint
    return f"{name}: {error.message}", about


def _type_hint(value: Any, types: list[str]) -> str:
    if isinstance(value, str) and {"number", "integer"} & set(types):
        try:
            number = float(value.replace(",", ".").removesuffix("%"))
        except ValueError:
            return ""
        return f"Did you mean {number / 100 if value.endswith('%') else number:g}, unquoted?"
    if "array" in types and isinstance(value, str):
        return f"Did you mean [{value}]?"
    if "array" in types and isinstance(value, dict):
        return "Start each item with a dash."
    if "string" in types and isinstance(value, int | float):
        return "Put it in quotes."
    return ""


def _name(at: Location) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in at)
    return steps.removeprefix(".") or "the file"
