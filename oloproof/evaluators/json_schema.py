"""The output fits a JSON Schema."""

from functools import cached_property
from typing import Any

from oloproof.config.document import Section
from oloproof.config.json_schema import load_json_schema, validator_for
from oloproof.config.workspace import Workspace
from oloproof.core.records import Outcome
from oloproof.evaluators.base import Answer, FieldCheck, Unjudgeable


class JsonSchema(FieldCheck):
    def __init__(self, section: Section, workspace: Workspace) -> None:
        super().__init__(section, workspace)
        self._schema = load_json_schema(section, "schema", workspace)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"schema": self._schema}

    @cached_property
    def _validator(self) -> Any:
        return validator_for(self._schema)

    def check(self, answer: Answer) -> Outcome:
        try:
            error = next(self._validator.iter_errors(self.actual(answer)), None)
        except RecursionError:
            raise Unjudgeable("the schema refers to itself without end", "Mend its $ref.") from None
        if error is None:
            return Outcome(True)
        return Outcome(False, note=f"at {error.json_path}: {error.message[:300]}")
