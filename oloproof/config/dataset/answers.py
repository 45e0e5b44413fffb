"""Reads a file of answers that already exist, by the id of the case that each answers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from oloproof.config.dataset.cases import rows_in
from oloproof.config.dataset.source import Source, fold
from oloproof.core.canonical import compact
from oloproof.core.values import ABSENT, MAX_DEPTH, brief, kind_of, lookup, too_deep
from oloproof.errors import ConfigError

_ADVICE = "Name the field in oloproof.yaml: answers: {path: …, id: FIELD, output: FIELD}."


class Recorded(NamedTuple):
    """One answer from a file."""

    output: Any  # ABSENT if the row has none.
    artifacts: dict[str, Any]


def read_answers(
    source: Source, artifacts: str | Mapping[str, str] | None
) -> dict[str, list[Recorded]]:
    """Read the answers by case id.

    In `source`, the role `input` names the field of the output.

    `artifacts` is the field that holds them all, or the field of each kind.
    """
    [id_field], [output_field] = source.names("id"), source.names("input")
    found: dict[str, list[Recorded]] = {}
    for line, row in rows_in(source):
        if isinstance(row, ConfigError):
            raise row
        if not isinstance(row, dict):
            raise source.error(line, f"an answer must be an object, not {kind_of(row)}", _ADVICE)
        _require_json(source, line, row)
        name = _field(row, id_field)
        if type(name) not in (str, int) or not str(name).strip():
            what = f"no '{id_field}'" if name is ABSENT else f"the id {brief(name)}"
            hint = "Give it its case's id, as text or a whole number." if found else _ADVICE
            raise source.error(line, f"the answer has {what}", hint)
        kept = _artifacts(row, artifacts)
        if not isinstance(kept, dict):
            hint = "Write artifacts: {KIND: FIELD} to keep one field under a kind."
            raise source.error(line, f"the artifacts are {kind_of(kept)}, not an object", hint)
        output = _field(row, output_field)
        if source.suffix in (".csv", ".tsv") and isinstance(output, str) and not output.strip():
            output = ABSENT  # An empty cell is more often a failed export than an empty answer.
        found.setdefault(str(name).strip(), []).append(Recorded(output, kept))
    if not found:
        raise source.error(1, "this file has no answers", "Add a row for each case.")
    if all(each.output is ABSENT for rows in found.values() for each in rows):
        raise source.error(1, f"no answer has '{output_field}'", _ADVICE)
    kinds = {kind for rows in found.values() for each in rows for kind in each.artifacts}
    for kind, field in artifacts.items() if isinstance(artifacts, Mapping) else ():
        if kind not in kinds:
            raise source.error(1, f"no answer has '{field}'", f"Check `artifacts.{kind}`.")
    return found


def _require_json(source: Source, line: int, row: dict[str, Any]) -> None:
    if too_deep(row):
        raise source.error(line, f"values nest over {MAX_DEPTH} deep", "Flatten them.")
    try:
        compact(row)
    except ValueError:
        raise source.error(line, "NaN and Infinity are not JSON", "Write null or text.") from None


def _field(row: dict[str, Any], name: str) -> Any:
    if name in row:
        return row[name]
    respelt = (value for key, value in row.items() if fold(key) == fold(name))
    return next(respelt, lookup(row, name.split(".")))


def _artifacts(row: dict[str, Any], fields: str | Mapping[str, str] | None) -> Any:
    if isinstance(fields, Mapping):
        values = {kind: _field(row, name) for kind, name in fields.items()}
        return {kind: value for kind, value in values.items() if value is not ABSENT}
    whole = _field(row, fields or "artifacts")
    return {} if whole is ABSENT or whole is None else whole
