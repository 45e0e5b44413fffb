"""The output fits a JSON Schema."""

from functools import cached_property
from typing import Any

from oloproof.config.document import Section
from oloproof.config.json_schema import load_json_schema, validator_for
from oloproof.config.schema_facts import formats_in, root_types, type_of
from oloproof.config.settings import JsonSchemaSettings, typed
from oloproof.config.workspace import Workspace
from oloproof.core.records import Outcome
from oloproof.core.values import ABSENT, as_text, brief, kind_of, parse_json
from oloproof.evaluators.base import FieldCheck, Unjudgeable
from oloproof.graph.actions import Answer
from oloproof.providers.replies import json_objects

_INSTALL_FORMATS = (
    "If it is a standard format, install its checker beside oloproof: pip install "
    '"jsonschema[format-nongpl]". Otherwise, write a `pattern` in its place.'
)


class JsonSchema(FieldCheck):
    """The `json_schema` evaluator."""

    options = typed(JsonSchemaSettings)

    revision = 2

    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._schema = load_json_schema(section, "schema", workspace)
        key = ["json schema facts", self._schema, self.options.check_formats]
        types, self._formats = workspace.cache.remember(key, self._facts)
        self._types = set(types)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"schema": self._schema}

    def notes(self) -> list[str]:
        if self.options.check_formats or not self._formats:
            return []
        return [
            f"`{self.criterion}` does not check the schema's `format` ({', '.join(self._formats)})."
            " Set `check_formats: true` to check it."
        ]

    def check(self, answer: Answer) -> Outcome:
        value = self.actual(answer)
        if not self.options.embedded:
            return self._fit(value)
        outcomes = [*map(self._fit, json_objects(as_text(value)))]
        outcomes.sort(key=lambda outcome: not outcome.value)
        return next(iter(outcomes), Outcome(False, note=f"{self.subject} holds no JSON object"))

    def _fit(self, value: Any) -> Outcome:
        if isinstance(value, str) and "string" not in self._types:
            text, value = value, parse_json(value)
            if value is ABSENT:
                return Outcome(False, note=f"{self.subject} is not JSON: {brief(text)}")
            # In a field, "5" is text where a number was due, and not a JSON document.
            if self.options.field and not isinstance(value, dict | list):
                return Outcome(False, note=f"{self.subject} is text: {brief(text)}")
        try:
            error = next(self._validator.iter_errors(value), None)
        except RecursionError:
            raise Unjudgeable("the schema refers to itself without end", "Fix its $ref.") from None
        if error is not None:
            return Outcome(False, note=f"at {error.json_path}: {error.message[:300]}")
        # JSON Schema applies `required` to objects alone, so by itself it would accept null.
        if self._types and self._types <= {"object", "array"} and type_of(value) not in self._types:
            wanted = " or an ".join(sorted(self._types))
            return Outcome(False, note=f"{self.subject} is {kind_of(value)}, not an {wanted}")
        return Outcome(True)

    @cached_property
    def _validator(self) -> Any:
        # The facts are memoised, and a library may have been removed since.
        if cause := self._unchecked(self._formats):
            raise Unjudgeable(cause, _INSTALL_FORMATS)
        return validator_for(self._schema, self.options.check_formats)

    def _facts(self) -> tuple[list[str], list[str]]:
        formats = formats_in(self._schema)
        if cause := self._unchecked(formats):
            raise self.section.error("check_formats", cause, _INSTALL_FORMATS)
        return sorted(root_types(self._schema)), formats

    def _unchecked(self, formats: list[str]) -> str:
        """A message if `check_formats` is set and some format has no checker installed."""
        if not self.options.check_formats:
            return ""
        from jsonschema import FormatChecker

        unknown = [name for name in formats if name not in FormatChecker().checkers]
        return f"the format '{unknown[0]}' cannot be checked" if unknown else ""
