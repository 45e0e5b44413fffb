"""What the schemas' `format` names mean. Each check raises ExpressionError with the reason."""

import re
from collections.abc import Callable

from oloproof.core.calls import OBSERVED_NAMES
from oloproof.expr import Expression, ExpressionError, Template
from oloproof.expr.expression import ROOTS, VERDICTS
from oloproof.expr.functions import compile_pattern


def _template(source: object) -> None:
    for expression in Template(source).expressions:
        expression.check(
            ("input", "metadata", "id", "call_id", "message", "messages", "conversation_id"),
            "A system sees the case's input, metadata and id, and never the answer.",
        )


def check_prompt(source: object) -> None:
    _template(source)
    if ("call_id",) in Template(source).paths:
        raise ExpressionError("`call_id` is for an `http` system, and cannot be read in a prompt.")


def _encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ExpressionError(f"unknown encoding '{name}'. Try utf-8, utf-16 or cp1252.") from None


def _pattern(regex: str, advice: str) -> Callable[[str], None]:
    def check(text: str) -> None:
        if not re.fullmatch(regex, text):
            raise ExpressionError(f"'{text}' will not do. {advice}")

    return check


TEXT_FORMATS: dict[str, Callable[[str], object]] = {
    "expression": lambda text: Expression(text).check((*ROOTS, VERDICTS, *OBSERVED_NAMES)),
    "where": lambda text: Expression(text).check_as_where(),
    "answer-expression": lambda text: Expression(text).check((*ROOTS, *OBSERVED_NAMES)),
    "case-expression": lambda text: Expression(text).check(
        ("input", "expected", "metadata", "id"), "The labels must come from the dataset."
    ),
    "python-regex": compile_pattern,
    "encoding": _encoding,
    "name": _pattern(r"\w([\w .:+@-]*[\w+])?", "Use letters, digits, spaces and _ - . : + @."),
    "step-name": _pattern(r"[A-Za-z0-9][A-Za-z0-9_-]*", "Use letters, digits, _ and -."),
    "entry-point": _pattern(r"[\w.-]+:[\w.]+", "Write module:function, as in app.bot:answer."),
    "url-glob": _pattern(
        r"(https?|http\*|\*)://.+|\*.+", "Write a whole URL, as in https://api.tavily.com/*."
    ),
    "slice": _pattern(r"metadata\..+", "Write metadata.KEY, as in metadata.language."),
    "variable": _pattern(r"[A-Za-z_]\w*", "Give the name of a variable, not its value."),
}
DATA_FORMATS: dict[str, Callable[[object], object]] = {"template": _template}
