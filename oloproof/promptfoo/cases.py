"""A config's tests, as the rows of a dataset."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path
from textwrap import shorten
from typing import Any

from oloproof.config.text import read_text
from oloproof.core.values import ABSENT, dense_text, parse_json
from oloproof.promptfoo.assertions import Converter, Test, todo
from oloproof.promptfoo.nodes import (
    DATA_SUFFIXES,
    Node,
    Omissions,
    Unsupported,
    is_script,
    read_data,
)
from oloproof.promptfoo.sheets import sheet_tests
from oloproof.promptfoo.templates import rendered

MOST_COMBINATIONS = 10_000

_TEST_KEYS = ("description", "name", "vars", "assert", "options", "metadata", "threshold")
_OPTIONS = ("provider", "transform", "disableDefaultAsserts", "disableVarExpansion", "rubricPrompt")
_HARMLESS = ("runSerially", "disableConversationVar", "factuality")
_SAME_VARS = re.compile(r"\s*\{\s*\.\.\.vars\s*\}\s*")
_NOT_TEXT = (".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".mp3", ".wav", ".mp4")

Row = dict[str, Any]


def rows_of(
    config: Node, needed: set[str], converter: Converter, omissions: Omissions
) -> list[Row]:
    """Convert the tests.

    `needed` are the vars that prompts read. promptfoo renders one that a test lacks as empty.
    """
    default = config["defaultTest"].loaded()
    tests = [[default, each] for each in _tests(config["tests"], omissions)]
    for scenario in (
        each for entry in config["scenarios"].each() for each in entry.loaded().each()
    ):
        inner = [*_tests(scenario["tests"], omissions)] or [scenario.holding({})]
        tests += ([default, given, test] for given in scenario["config"].each() for test in inner)
    if not (config["tests"] or config["scenarios"]):
        tests = [[default]]
    rows, seen = [], Counter[str]()
    for number, layers in enumerate(tests, 1):
        stem = slug(_description(layers[-1]), "_") or f"test_{number}"
        for row in _rows(layers, needed, converter, omissions):
            seen[stem] += 1
            rows.append({"id": stem if seen[stem] == 1 else f"{stem}.{seen[stem]}", **row})
    return rows


def slug(text: str, separator: str) -> str:
    """Whole words, to about sixty characters."""
    words = re.findall(r"[^\W_]+(?:\.\d[^\W_]*)*", text.lower())
    return shorten(" ".join(words), 60, placeholder="").replace(" ", separator)


def _description(test: Node) -> str:
    """promptfoo ignores a test's `name`, but people write one as a label."""
    return str(test["description"].value or test["name"].value or "")


def _tests(node: Node, omissions: Omissions) -> Iterator[Node]:
    """A file of tests that cannot be read becomes one case that is missing, so no gate passes."""
    for entry in node.each():
        name = entry["path"] if entry["path"] else entry
        if not isinstance(name.value, str):
            yield entry
            continue
        found = [entry.holding({"description": "unread tests", "assert": [{"type": "todo"}]})]
        with omissions.trying(
            entry, "these tests are left out, and a missing case stands for them"
        ):
            if is_script(name.value) or re.match(r"(https?|huggingface|az)://", name.value):
                raise Unsupported("they come from a script or an address. Save them as a file")
            found = [
                each for path in name.paths() for each in _tests_in(path, node.home, omissions)
            ]
        yield from found


def _tests_in(path: Path, home: Path, omissions: Omissions) -> Iterator[Node]:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        yield from sheet_tests(path, home)
    elif suffix == ".jsonl":
        for number, line in enumerate(read_text(path).split("\n"), 1):
            node = Node(parse_json(line), path, home, {(): number})
            if line.strip() and node.value is ABSENT:
                raise Unsupported("this line is not JSON", node)
            yield from [node] if line.strip() else ()
    elif suffix in DATA_SUFFIXES:
        yield from _tests(read_data(path, home), omissions)
    else:
        raise Unsupported(f"a {suffix} file is not read. Save it as CSV")


def _rows(
    layers: list[Node], needed: set[str], converter: Converter, omissions: Omissions
) -> Iterator[Row]:
    """`layers` are the default test, perhaps a scenario's config, and the test. Later ones win."""
    options = {k: layer["options"][k] for layer in layers for k in layer["options"].keys()}  # noqa: SIM118
    others = [(k, layer[k]) for layer in layers for k in layer.keys() if k not in _TEST_KEYS]  # noqa: SIM118
    others += [(k, node) for k, node in options.items() if k not in (*_OPTIONS, *_HARMLESS)]
    lacking = []
    for key, node in others:
        if key == "transformVars" and _SAME_VARS.fullmatch(str(node.value)):
            continue
        omissions.add(node, f"a test's `{key}` is not imported, so its case cannot pass")
        lacking.append(todo(f"the `{key}` on line {node.line} of {node.file.name}"))
    expands = not (options.get("disableVarExpansion") and options["disableVarExpansion"].value)
    combinations: list[dict[str, Any]] | None = None
    with omissions.trying(layers[-1], "this test's vars are left out, so its case cannot pass"):
        combinations = _combinations(layers, expands)
    if combinations is None:
        combinations, lacking = [{}], [*lacking, todo("its vars could not be imported")]
    skips_default = options.get("disableDefaultAsserts") and options["disableDefaultAsserts"].value
    asserts = [
        each for layer in layers[1 if skips_default else 0 :] for each in layer["assert"].each()
    ]
    metadata = {k: v for layer in layers for k, v in (layer["metadata"].value or {}).items()}
    if len(description := _description(layers[-1])) > 60:
        metadata = {"description": description} | metadata  # The id holds only its start.
    threshold = next((layer["threshold"] for layer in reversed(layers) if layer["threshold"]), None)
    for variables in combinations:
        items = converter.items(asserts, Test(variables, options), threshold)
        row: Row = {"input": variables | dict.fromkeys(sorted(needed - variables.keys()), "")}
        yield row | ({"metadata": metadata} if metadata else {}) | {"assert": [*items, *lacking]}


def _combinations(layers: list[Node], expands: bool) -> list[dict[str, Any]]:
    written: dict[str, Node] = {}
    for layer in layers:
        for source in layer["vars"].each():
            if isinstance(source.value, str):
                source = read_data(source.paths()[0], source.home)
            written |= {name: source[name] for name in source.keys()}  # noqa: SIM118
    choices = [_choices(node, expands) for node in written.values()]
    if prod(map(len, choices)) > MOST_COMBINATIONS:
        raise Unsupported(f"they multiply to over {MOST_COMBINATIONS:,} cases")
    return [_resolved(dict(zip(written, values, strict=True))) for values in product(*choices)]


def _choices(node: Node, expands: bool) -> list[Any]:
    """A list of texts, or a glob, gives a case for each of its items."""
    if expands and isinstance(node.value, list) and node.value and isinstance(node.value[0], str):
        return [value for each in node.each() for value in _choices(each, False)]
    if not node.names_file:
        return [node.value]
    if is_script(node.value):
        raise Unsupported("the var on this line comes from a script, and none is run", node)
    if node.value.lower().endswith(_NOT_TEXT):
        raise Unsupported("the var on this line comes from a file that is not text", node)
    return [
        dense_text(read_data(path, node.home).value)
        if path.suffix in (".yaml", ".yml")
        else read_text(path).strip()
        for path in node.paths()
    ]


def _resolved(variables: dict[str, Any]) -> dict[str, Any]:
    """A var may be a template over the others. promptfoo cuts one final newline from each."""
    cut = {k: v.removesuffix("\n") if isinstance(v, str) else v for k, v in variables.items()}
    for name, value in cut.items():
        if isinstance(value, str) and any(
            re.search(rf"\{{\{{\s*{re.escape(k)}\b", value) for k in cut
        ):
            cut[name] = rendered(value, cut)
    return cut
