"""Reads retrieved documents, citations and relevance labels, in the forms that people write."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from oloproof.core.classes import label_of
from oloproof.core.values import brief, is_number, kind_of, lookup, parse_json
from oloproof.evaluators.base import Unjudgeable
from oloproof.expr import Expression
from oloproof.expr.literals import items_in
from oloproof.expr.nodes import AbsentPath
from oloproof.sdk import CONTEXT, RETRIEVAL

_RECORD_THEM = (
    "Call current_case().retrieval(documents) in the system, or say where they are, as in "
    "`{key}: output.sources`."
)
_MOST_LISTED = 5


class Document(NamedTuple):
    """A document's id, with its relevance grade."""

    id: str
    grade: float = 1


def found_by(expression: Expression, scope: Mapping[str, Any], key: str, hint: str = "") -> Any:
    """The value of the setting `key`. What was not recorded is missing, and never empty."""
    try:
        value = expression.evaluate(scope)
    except AbsentPath:
        value = None
    if value is None:
        cause = f"`{key}` found nothing at {expression.text}"
        raise Unjudgeable(cause, hint or _RECORD_THEM.format(key=key))
    return value


def given_to_the_model(scope: Mapping[str, Any], key: str) -> Any:
    """The recorded context, or else all the documents that were retrieved."""
    for kind, field in ((CONTEXT, "items"), (RETRIEVAL, "candidates")):
        if (found := scope["artifacts"].get(kind)) is None:
            continue
        if not isinstance(found := lookup(found, [field]), list):
            hint = f'Record it as {{"{field}": [{{"doc_id": …, "text": …}}]}}.'
            raise Unjudgeable(f"the artifact {kind} has no list under '{field}'", hint)
        return found
    raise Unjudgeable("the system recorded no documents", _RECORD_THEM.format(key=key))


def ids_in(value: Any, key: str) -> list[str]:
    """In order, and each once."""
    items = items if isinstance(items := items_in(value), list) else [items]
    return [*dict.fromkeys(_document(item, key).id for item in items)]


def grades_in(value: Any) -> dict[str, float]:
    """The grade of each judged document. One that is only listed has the grade 1."""
    items = items_in(value)
    if isinstance(items, dict) and not items.keys() & {"id", "doc_id"}:
        items = [{"id": name, "grade": grade} for name, grade in items.items()]
    return dict(
        _document(item, "relevant") for item in (items if isinstance(items, list) else [items])
    )


def texts_in(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    texts = [i.get("text", i.get("page_content")) if isinstance(i, dict) else i for i in items]
    if not all(isinstance(text, str) for text in texts):
        hint = "Record each document with its `text`, or point `context` at the passages."
        raise Unjudgeable("a document of the context has no text", hint)
    return [*map(str, texts)]


def listed(ids: list[str]) -> str:
    rest = len(ids) - _MOST_LISTED
    named = ", ".join(map(brief, ids[:_MOST_LISTED])) or "nothing"
    return f"{named} and {rest} more" if rest > 0 else named


def _document(item: Any, key: str) -> Document:
    fields = item if isinstance(item, dict) else {"id": item}
    name = fields.get("id") if fields.get("doc_id") is None else fields["doc_id"]
    if not (is_number(name) or (isinstance(name, str) and name.strip())):
        hint = "A document is an id, or an object with `doc_id` or `id`."
        raise Unjudgeable(f"`{key}` holds {kind_of(item)} that has no id", hint)
    grade = fields.get("grade", 1) if key == "relevant" else 1
    grade = parse_json(grade) if isinstance(grade, str) else grade
    if not isinstance(grade, int | float) or 0 < grade < 1:
        raise Unjudgeable(
            f"a grade in `{key}` is not a number, or is between 0 and 1", "Write 0, 1, 2 and so on."
        )
    return Document(name.strip() if isinstance(name, str) else str(label_of(name)), float(grade))
