"""A config's prompts, from its own text and from files."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from oloproof.config.json_schema import parse_data
from oloproof.config.text import read_text
from oloproof.core.values import ABSENT, parse_json
from oloproof.promptfoo.nodes import FILE, Node, Omissions, Unsupported, is_script
from oloproof.promptfoo.templates import as_jinja

_SUFFIXES = (".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml", ".csv")


class Prompt(NamedTuple):
    """One promptfoo prompt, converted to Jinja."""

    label: str
    source: Any  # As promptfoo has it: a text, or a list of messages.
    jinja: Any
    is_chat: bool  # It is a list of messages, or a text that renders to their JSON.
    from_file: bool
    config: dict[str, Any]  # It overrides the provider's.
    names: tuple[str, ...]  # What a provider's own `prompts` may call it.


def prompts_of(node: Node, omissions: Omissions) -> list[Prompt]:
    entries = node.each() if node else [node.holding("{{prompt}}")]
    if isinstance(node.value, dict) and not {"id", "raw"} & node.value.keys():
        entries = [
            node[key].holding({"id": key, "label": label}) for key, label in node.value.items()
        ]
    found: list[Prompt] = []
    for entry in entries:
        with omissions.trying(entry, "this prompt is left out"):
            found += [*_prompts(entry, len(found) + 1)]
    return found


def _prompts(entry: Node, number: int) -> Iterator[Prompt]:
    written = entry if not isinstance(entry.value, dict) else entry["raw"] or entry["id"]
    label, config = entry["label"].value, entry["config"].value or {}
    if isinstance(written.value, list) or entry["role"]:
        raise Unsupported("a list of messages must be in a file, or be written as JSON text")
    if not isinstance(written.value, str):
        raise Unsupported("it has no text")
    names = tuple(str(each) for each in (label, entry["id"].value, written.value) if each)
    if not _is_path(written.value):
        yield _prompt(str(label or f"prompt-{number}"), written.value, False, config, names)
        return
    if is_script(written.value) or written.value.startswith("exec:"):
        raise Unsupported("it is a function. Call it from your own code, as a `callable` system")
    for path in written.paths():
        texts = _texts_in(path)
        for index, text in enumerate(texts, 1):
            name = str(label or path.stem) + (f"-{index}" if len(texts) > 1 else "")
            yield _prompt(name, text, True, config, names)


def _is_path(text: str) -> bool:
    if re.match(r"(portkey|langfuse|helicone)://", text):
        raise Unsupported("it is kept in a hosted service")
    is_name = not re.search(r"\s|\{\{", text) and (text.endswith(_SUFFIXES) or is_script(text))
    return text.startswith((FILE, "exec:")) or is_name


def _texts_in(path: Path) -> list[str]:
    text, suffix = read_text(path), path.suffix.lower()
    if suffix == ".txt":
        return [*filter(None, map(str.strip, re.split(r"(?m)^\s*---\s*$", text)))]
    if suffix == ".jsonl":
        return [line for line in text.splitlines() if line.strip()]
    if suffix in (".yaml", ".yml"):
        return [json.dumps(parse_data(path.name, text))]
    if suffix == ".csv":
        raise Unsupported("prompts in a CSV file are not read")
    return [text]


def _prompt(label: str, text: str, from_file: bool, config: Any, names: tuple[str, ...]) -> Prompt:
    source = parse_data(label, text) if text.lstrip().startswith("- role:") else parse_json(text)
    if (
        isinstance(source, list)
        and source
        and all(isinstance(m, dict) and "role" in m for m in source)
    ):
        return Prompt(label, source, as_jinja(source), True, from_file, config, names)
    is_chat = source is ABSENT and bool(re.match(r'\s*\[.*"role"\s*:', text, re.DOTALL))
    if isinstance(source, dict | list):
        raise Unsupported("it is JSON, but no list of messages with roles")
    return Prompt(label, text, as_jinja(text), is_chat, from_file, config, names)
