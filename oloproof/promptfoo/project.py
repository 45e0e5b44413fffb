"""Puts the new project together. None of the config's code is run, and nothing is called."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from oloproof.config.text import shown
from oloproof.core.values import count, is_number, leaves
from oloproof.errors import ConfigError, Problem, UsageError
from oloproof.promptfoo import writing
from oloproof.promptfoo.assertions import Converter, Outputs
from oloproof.promptfoo.cases import Row, rows_of, slug
from oloproof.promptfoo.nodes import DATA_SUFFIXES, Node, Omissions, Unsupported, read_data
from oloproof.promptfoo.prompts import Prompt, prompts_of
from oloproof.promptfoo.providers import (
    NODE_HELPER,
    PYTHON_HELPER,
    Provider,
    providers_of,
    system_of,
)
from oloproof.promptfoo.templates import vars_needed

_TAKEN = ("description", "prompts", "providers", "targets", "tests", "defaultTest", "scenarios")
_OF_NO_EFFECT = (
    "$schema",
    "outputPath",
    "sharing",
    "tags",
    "writeLatestResults",
    "assertionTemplates",
)
_YOURS = "my_app:answer"
_HELPERS = Path(__file__).with_name("helpers")


class Imported(NamedTuple):
    """The files of an imported project, and what was left out."""

    files: dict[Path, bytes]
    cases: int
    unfinished: int  # The cases that have a `todo`.
    variants: list[str]  # Empty if there is just one system.
    missing_function: str | None  # What the user must write, if no system could be imported.
    omissions: list[Problem]


class _Variant(NamedTuple):
    provider: Provider
    prompt: Prompt | None
    system: dict[str, Any]


def import_config(path: Path, folder: Path) -> Imported:
    if path.suffix.lower() not in DATA_SUFFIXES:
        raise UsageError(f"{path.name} is not YAML or JSON, and a config's code is never run.")
    config, omissions = read_data(path, path.parent), Omissions()
    if not (config["providers"] or config["targets"]):
        hint = "Name the promptfooconfig.yaml that lists them."
        raise ConfigError(Problem(shown(path), 1, "it has no `providers`", hint))
    try:
        return _import(config, folder, omissions)
    except Unsupported as error:
        node = config if error.node is None else error.node
        raise ConfigError(Problem(shown(node.file), node.line, str(error), "Fix it.")) from None


def _import(config: Node, folder: Path, omissions: Omissions) -> Imported:
    omissions.other_keys(config, (*_TAKEN, *_OF_NO_EFFECT, "evaluateOptions"))
    files: dict[str, str] = {}
    variants = _variants(config, folder, files, omissions)
    missing_function = None if variants else _YOURS
    if missing_function:
        why = "no prompt and provider could both be imported, so neither's settings are kept"
        omissions.add(config["providers"] or config["targets"], why)
        variants = {"": _Variant(Provider(config.holding({}), ""), None, {"callable": _YOURS})}
    converter = Converter(_outputs([*variants.values()]), folder, omissions)
    needed = {
        name for each in variants.values() if each.prompt for name in vars_needed(each.prompt.jinja)
    }
    if not (rows := rows_of(config, needed, converter, omissions)):
        raise Unsupported("it has no tests", config["tests"])
    if unchecked := sum(not row["assert"] for row in rows):
        why = f"no assertion was found for {count(unchecked, 'case')}, so any answer passes there"
        omissions.add(config["tests"], why)
    unfinished = sum("todo" in leaves(row["assert"]) for row in rows)
    words = {*leaves(rows), *leaves([each.system for each in variants.values()])}
    evaluator: dict[str, Any] = {"type": "assertions", **converter.graders.models}
    if {NODE_HELPER, f"{PYTHON_HELPER}:check"}.intersection(leaves(rows)):
        evaluator["allow_code"] = True
    if common := _take_common(rows, len(config["defaultTest"].loaded()["assert"].each())):
        evaluator["assert"] = common
    name = (
        slug(str(config["description"].value or config.file.resolve().parent.name), "-")
        or "imported"
    )
    systems = {label: each.system for label, each in variants.items()}
    suite: dict[str, Any] = {"version": 1, "project": name, "dataset": "cases.yaml"}
    suite["system"] = {"name": name} | (systems.popitem()[1] if len(systems) == 1 else {})
    suite |= ({"variants": systems} if systems else {}) | {"evaluators": [evaluator]}
    suite |= _settings(config["evaluateOptions"], omissions)
    suite |= _pricing([*variants.values()], converter.graders.priced_by, omissions)
    for helper in (NODE_HELPER, f"{PYTHON_HELPER}.py"):
        if any(
            word == helper or word.startswith(f"{helper.removesuffix('.py')}:") for word in words
        ):
            files[helper] = (_HELPERS / helper).read_text(encoding="utf-8")
    files = {
        "oloproof.yaml": writing.suite_text(suite, config.file.name),
        "release.yaml": writing.POLICY,
        "cases.yaml": writing.cases_text(rows),
    } | files
    paths = {folder / each: text.encode(errors="backslashreplace") for each, text in files.items()}
    return Imported(paths, len(rows), unfinished, [*systems], missing_function, [*omissions])


def _variants(
    config: Node, folder: Path, files: dict[str, str], omissions: Omissions
) -> dict[str, _Variant]:
    """Adds the prompts that have files of their own to `files`."""
    prompts = prompts_of(config["prompts"], omissions)
    providers = providers_of(config["providers"] or config["targets"], omissions)
    found: dict[str, _Variant] = {}
    for prompt, label in zip(prompts, _distinct([p.label for p in prompts]), strict=True):
        file = f"prompts/{label}.jinja" if prompt.from_file and not prompt.is_chat else None
        for provider, own in zip(providers, _distinct([p.label for p in providers]), strict=True):
            if not provider.takes(prompt):
                continue
            with omissions.trying(provider.node, "this provider is left out"):
                first = next(iter(found.values())).provider if found else provider
                if provider.node["transform"].value != first.node["transform"].value:
                    raise Unsupported("its `transform` differs from that of the first provider")
                system = system_of(provider, prompt, file, folder, omissions)
                words = [label] if len(prompts) > 1 else []
                words += [own] if len(providers) > 1 or not words else []
                found["+".join(words)] = _Variant(provider, prompt, system)
                if file and "http" not in system:
                    files[file] = prompt.jinja
    return found


def _distinct(labels: list[str]) -> Iterator[str]:
    names = [slug(label, "-") or "unnamed" for label in labels]
    for number, name in enumerate(names, 1):
        yield name if names.count(name) == 1 else f"{name}.{number}"


def _outputs(variants: list[_Variant]) -> Outputs:
    chats = [each.system["chat"] for each in variants if "chat" in each.system]
    formats = (chat.get("params", {}).get("response_format", {}) for chat in chats)
    transform = variants[0].provider.node["transform"]
    return Outputs(
        (str(transform.value),) if transform else (),
        any(
            "http" in v.system or v.system.get("callable", "").endswith("provider")
            for v in variants
        ),
        any(isinstance(each, dict) and each.get("type") == "json_schema" for each in formats),
        any("tools" in chat for chat in chats),
    )


def _take_common(rows: list[Row], most: int) -> list[Any]:
    """Move the default test's assertions out of the rows, as far as they are the same in all."""
    common: list[Any] = []
    while len(common) < most and all(
        row["assert"][:1] == rows[0]["assert"][:1] != [] for row in rows
    ):
        common.append(rows[0]["assert"][0])
        for row in rows:
            row["assert"] = row["assert"][1:]
    for row in rows:
        if common and not row["assert"]:
            del row["assert"]
    return common


def _settings(options: Node, omissions: Omissions) -> dict[str, Any]:
    omissions.other_keys(options, ("repeat", "maxConcurrency", "showProgressBar", "cache"))
    found: dict[str, Any] = {}
    if is_number(repeat := options["repeat"].value) and repeat > 1:
        found["replicates"] = repeat
    if is_number(at_once := options["maxConcurrency"].value) and at_once >= 1:
        found["concurrency"] = {"system": at_once}
    return found


def _pricing(variants: list[_Variant], needing: list[Node], omissions: Omissions) -> dict[str, Any]:
    """promptfoo has a table of prices, and oloproof has only those that it is given."""
    prices = {}
    for each in (each for each in variants if "chat" in each.system):
        config, model = each.provider.node["config"], each.system["chat"]["model"]
        costs = [(config[key] or config["cost"]).value for key in ("inputCost", "outputCost")]
        if all(map(is_number, costs)):
            per_million = [round(cost * 1e6, 9) for cost in costs]
            prices[model] = dict(
                zip(("input_per_mtok", "output_per_mtok"), per_million, strict=True)
            )
        elif needing:
            omissions.add(
                needing[0], f"a cost check fails until `pricing` has the price of {model}"
            )
    return (
        {"pricing": [{"model": model} | price for model, price in prices.items()]} if prices else {}
    )
