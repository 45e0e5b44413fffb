"""Loads a chat's templates, in the language that its block or a file's name says."""

from typing import Any

from oloproof.config.document import Section
from oloproof.config.text import shown
from oloproof.config.workspace import Workspace
from oloproof.errors import ConfigError, Problem
from oloproof.expr import ExpressionError, Template
from oloproof.expr.template import AnyTemplate

JINJA = "jinja"
_JINJA_FILES = (".j2", ".jinja", ".jinja2")
_TO_JINJA = "If this is Jinja, add `template: jinja`."


def load_template(section: Section, key: str, workspace: Workspace) -> AnyTemplate:
    """The template under `key`. If that ends in `_file`, it names the file that holds one."""
    in_file = key.endswith("_file")
    source = workspace.read(section, key) if in_file else section[key]
    if in_file and not source.strip():
        raise section.error(key, f"{section[key]} is empty", "Write the prompt in it.")

    def mistake(language: str) -> Any:
        return workspace.cache.remember(
            ["template", language, source], lambda: _mistake(source, language)
        )

    language = section["template"] or ""
    if not language and in_file and section[key].lower().endswith(_JINJA_FILES):
        # Where the built-in language can read such a file, it gives what it always gave.
        has_tags = "{%" in source or "{#" in source
        language = JINJA if has_tags or mistake("") else ""
    if found := mistake(language):
        message, line = found
        hint = "" if language else _TO_JINJA
        if not in_file:
            raise section.error(key, f"{key}: {message}", hint)
        name = shown(workspace.root / section[key])
        raise ConfigError(Problem(name, line, message, hint, source.split("\n")[line - 1]))
    if language != JINJA:
        return Template(source)
    from oloproof.expr.jinja import Jinja

    return Jinja(source)


def _mistake(source: Any, language: str) -> tuple[str, int] | tuple[()]:
    """What is wrong with the template and on which line, if anything is."""
    if language == JINJA:
        from oloproof.expr.jinja import Jinja, JinjaError

        try:
            _ = Jinja(source).paths
        except JinjaError as error:
            return str(error), error.line
        return ()
    if not (message := _refusal(source)):
        return ()
    # A message may quote beyond the line's end, so only its start is compared.
    lines = enumerate(source.split("\n") if isinstance(source, str) else (), 1)
    return message, next((n for n, line in lines if _refusal(line)[:4] == message[:4]), 1)


def _refusal(source: Any) -> str:
    from oloproof.config.formats import check_prompt

    try:
        check_prompt(source)
    except ExpressionError as error:
        return str(error)
    return ""
