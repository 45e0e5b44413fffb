"""A template that is kept in a file."""

from oloproof.config.document import Section
from oloproof.config.text import shown
from oloproof.config.workspace import Workspace
from oloproof.errors import ConfigError, Problem
from oloproof.expr import ExpressionError, Template


def load_prompt(section: Section, key: str, workspace: Workspace) -> Template:
    text = workspace.read(section, key)

    def check() -> None:
        from oloproof.config.formats import TEXT_FORMATS

        if not text.strip():
            raise section.error(key, f"{section[key]} is empty", "Write the prompt in it.")
        try:
            TEXT_FORMATS["prompt"](text)
        except ExpressionError as error:
            lines = text.split("\n")
            number = next((n for n, line in enumerate(lines, 1) if _fails(line, error)), 1)
            name = shown(workspace.root / section[key])
            raise ConfigError(Problem(name, number, str(error), "", lines[number - 1])) from None

    workspace.cache.remember(["prompt", text], check)
    return Template(text)


def _fails(line: str, error: ExpressionError) -> bool:
    from oloproof.config.formats import TEXT_FORMATS

    try:
        TEXT_FORMATS["prompt"](line)
    except ExpressionError as own:
        return str(own)[:4] == str(error)[:4]  # A message may quote beyond the line's end.
    return False
