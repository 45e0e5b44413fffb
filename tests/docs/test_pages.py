"""The manual says what the product does."""

import re
import shlex

import click
import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from docs import generate
from oloproof.cli import main
from oloproof.config.schemas import schema
from tests.support.data import REPOSITORY

PAGES = sorted(
    page
    for pattern in ("*.md", "docs/**/*.md", "examples/*/*.md")
    for page in REPOSITORY.glob(pattern)
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: str(p.relative_to(REPOSITORY)))


def test_the_references_have_not_drifted():
    for path, text in generate.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make generated`"


def test_every_help_has_an_example_of_its_own_command_and_explains_each_option():
    for context in generate.commands(main):
        command = context.command
        example = command.epilog.removeprefix("Example: ")
        assert command.epilog.startswith("Example: ") and context.command_path in example
        options = [each for each in command.params if isinstance(each, click.Option)]
        assert all(option.help for option in options)
        flags = {word for word in shlex.split(example) if word.startswith("--")}
        assert isinstance(command, click.Group) or flags <= {
            o for each in options for o in each.opts
        }


@each_page
def test_links_lead_somewhere_and_yaml_fits_the_schemas(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8")) if anchor else ()
        slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in slugs, (target, anchor)
    for snippet in re.findall(r"```yaml\n(\S.*?)```", text, re.DOTALL):
        data = YAML(typ="safe", pure=True).load(snippet) or {}
        name = "dataset" if isinstance(data, list) else "release" if "rules" in data else "oloproof"
        errors = Draft7Validator(schema(name)).iter_errors(data)
        assert [error.message for error in errors if error.validator != "required"] == []
