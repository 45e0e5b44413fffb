"""Nunjucks templates as Jinja, which they nearly are."""

import re
from collections.abc import Mapping
from typing import Any

from oloproof.core.values import as_text, leaves
from oloproof.expr import ExpressionError
from oloproof.expr.jinja import Jinja
from oloproof.promptfoo.nodes import Unsupported

_TAG = re.compile(r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[!=]==|\.length\b|\.?[A-Za-z_]\w*""")
_PLAIN = re.compile(r"\{\{\s*([A-Za-z_][\w.]*)\s*\}\}")
_VARIABLE = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
# oloproof gives a template the case's id, input and metadata, which would hide vars of those names.
_TAKEN = ("id", "input", "metadata")
_SPELLINGS = {"===": "==", "!==": "!=", "elseif": "elif", "null": "none", ".length": " | length"}


def as_jinja(source: Any) -> Any:
    """A text, or each text in a list or a map."""
    if isinstance(source, dict):
        return {key: as_jinja(each) for key, each in source.items()}
    if isinstance(source, list):
        return [*map(as_jinja, source)]
    if not isinstance(source, str):
        return source
    converted = _TAG.sub(
        lambda tag: tag[0] if "endraw" in tag[0] else _TOKEN.sub(_respelt, tag[0]), source
    )
    try:
        names = {name for (name,) in Jinja(converted).paths}
    except ExpressionError as error:
        raise Unsupported(f"its template cannot be read ({error})") from None
    if special := names & {"env", "_conversation"}:
        raise Unsupported(f"its template reads `{min(special)}`, which is not a var of the test")
    return converted


def vars_needed(jinja: Any) -> set[str]:
    """The vars that a converted template reads with no default."""
    text = "\n".join(leaves(jinja))
    names = {name for (name,) in Jinja(jinja).paths if name not in _TAKEN}
    names.update(re.findall(rf"\binput\.({'|'.join(_TAKEN)})\b", "".join(_TAG.findall(text))))
    return {
        n
        for n in names
        if not re.search(rf"\b{n}\s*(\|\s*(default|d)\b|is\s+(not\s+)?defined)", text)
    }


def rendered(text: str, variables: Mapping[str, Any]) -> str:
    """As promptfoo would render it for one test. A var that the test lacks is empty."""
    if "{{" not in text and "{%" not in text:
        return text
    jinja = as_jinja(text)
    scope = {"input": dict.fromkeys(vars_needed(jinja), "") | dict(variables)}
    try:
        return as_text(Jinja(jinja).render(scope))
    except ExpressionError as error:
        raise Unsupported(f"its template cannot be rendered ({error})") from None


def as_builtin(text: str, prompt: str | None = None) -> str:
    """In oloproof's own template language, which `http` uses. `prompt` is converted already."""

    def fill(match: re.Match[str]) -> str:
        return (
            prompt if match[1] == "prompt" and prompt is not None else f"{{{{ input.{match[1]} }}}}"
        )

    text = with_variables(text)
    if _TAG.search(_PLAIN.sub("", text)):
        raise Unsupported("it has a {% tag %} or a filter, and only plain {{ vars }} are taken")
    return _PLAIN.sub(fill, text)


def with_variables(text: str) -> str:
    return _VARIABLE.sub(r"${\1}", text)


def _respelt(token: re.Match[str]) -> str:
    return f"input.{token[0]}" if token[0] in _TAKEN else _SPELLINGS.get(token[0], token[0])
