"""Writes the reference pages, from the schemas and from click. `make generated` runs it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from docs.dataset_schema import dataset_schema
from oloproof.cli import main
from oloproof.config.schemas import schema

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- docs/generate.py wrote this. Edit {}, then run `make generated`. -->"
KINDS = {"string": "text", "array": "list", "object": "map", "boolean": "true or false"}


def resolved(node: Any, root: Any) -> Any:
    return root["definitions"][node["$ref"].rpartition("/")[2]] | node if "$ref" in node else node


def kind(node: Any) -> str:
    if "enum" in node:
        return ", ".join(dict.fromkeys(f"`{choice}`" for choice in node["enum"]))
    types = node.get("type", "any")
    types = ["string"] if types == ["string", "number"] else types
    return " or ".join(KINDS.get(t, t) for t in ([types] if isinstance(types, str) else types))


def block(title: str, node: Any, root: Any, path: str = "", skip: Any = ()) -> Iterator[str]:
    """A table of its keys, and then those of the blocks inside it."""
    keys = {n: resolved(k, root) for n, k in node.get("properties", {}).items() if n not in skip}
    yield f"## {title}\n\n{node.get('description', '')}".strip()
    rows = ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    for name, key in keys.items():
        default = key.get("default", {})
        default = "" if default in ({}, []) else f"`{json.dumps(default).strip(chr(34))}`"
        default = "required" if name in node.get("required", ()) else default
        meaning = key["description"].replace("|", "\\|").replace("$", "\\$")
        rows.append(f"| `{name}` | {kind(key)} | {default} | {meaning} |")
    if keys:
        yield "\n".join(rows)
    for name, key in keys.items():
        for step, inner in (
            ("", key),
            ("[]", key.get("items")),
            (".NAME", key.get("additionalProperties")),
        ):
            if isinstance(inner, dict) and "properties" in (inner := resolved(inner, root)):
                place = f"{path}{name}{step}"
                yield from block(f"`{place}`", inner, root, f"{place}.")
    for branch in node.get("allOf", ()):
        title = f"`type: {branch['if']['properties']['type']['const']}`"
        yield from block(title, resolved(branch["then"], root), root, skip=keys)


def config_page() -> Iterator[str]:
    yield "# Every key"
    yield NOTICE.format("schemas/")
    for name, title in (
        ("oloproof", "oloproof.yaml"),
        ("release", "release.yaml and compare.yaml"),
    ):
        yield from block(title, schema(name), schema(name))


def commands(
    command: click.Command, parent: click.Context | None = None
) -> Iterator[click.Context]:
    name = command.name if parent else "oloproof"
    yield (
        context := click.Context(
            command, parent, name, terminal_width=100, **command.context_settings
        )
    )
    for inner in getattr(command, "commands", {}).values():
        yield from commands(inner, context)


def commands_page() -> Iterator[str]:
    yield "# Every command"
    yield NOTICE.format("oloproof/cli/")
    for context in commands(main):
        yield f"## {context.command_path}\n\n```text\n{context.get_help()}\n```"


def pages() -> dict[Path, str]:
    made = {"config.md": config_page(), "commands.md": commands_page()}
    texts = {FOLDER / name: "\n\n".join(blocks) + "\n" for name, blocks in made.items()}
    return texts | {FOLDER.parents[1] / "schemas/dataset.schema.json": dataset_schema()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
