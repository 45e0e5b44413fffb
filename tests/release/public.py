"""Every name that a user's program can rest on. Run it to add new ones to public.txt."""

import inspect
import json
from pathlib import Path

import click

import oloproof
from oloproof import api, sdk
from oloproof.cli import main
from oloproof.config.schemas import NAMES, schema
from oloproof.expr.functions import FUNCTIONS
from oloproof.serve.openapi import description

PINNED = Path(__file__).with_name("public.txt")


def python_names():
    members = {name: getattr(oloproof, name) for name in (*oloproof.__all__, *oloproof._LAZY)}
    del members["Result"], members["ConfigError"]  # Users never make one themselves.
    yield from (f"python {name}" for name in api.__all__)
    for kind in (api.CaseResult, api.MetricResult, api.RuleResult, api.Verdict):
        yield from (f"python {kind.__name__}.{name}" for name in kind.__annotations__)
    for kind in (sdk.CurrentCase, sdk.SimulatedUser, api.Result):
        members |= {f"{kind.__name__}.{n}": m for n, m in vars(kind).items() if n[0] != "_"}
    for name, member in members.items():
        yield f"python {name}" + (f" = {member}" if isinstance(member, str) else "")
        for each in inspect.signature(member).parameters.values() if callable(member) else ():
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"python {name}({each.name}{default}) {each.kind.description}"
    yield from (f"expression {n}({', '.join(f.parameters)})" for n, f in FUNCTIONS.items())


def commands(command=main, path="oloproof"):
    yield f"command {path}"
    for index, parameter in enumerate(command.params):
        names = parameter.opts if isinstance(parameter, click.Option) else [f"argument {index + 1}"]
        for name in names:
            yield f"command {path} {name}"
            yield from (
                f"command {path} {name} {c}" for c in getattr(parameter.type, "choices", ())
            )
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def keys(node, root, at):
    """Those of a JSON Schema, with their choices and defaults."""
    if not isinstance(node, dict):
        return
    if "(group).assert[]" in at:
        return  # A group's items are items again.
    if "$ref" in node:
        target = root
        for step in node["$ref"].split("/")[1:]:
            target = target[step]
        yield from keys(target, root, at)
    yield from (f"{at} = {json.dumps(choice)}" for choice in node.get("enum", ()))
    if node.get("default", {}) not in ({}, []):
        yield f"{at} defaults to {json.dumps(node['default'])}"
    for name, inner in node.get("properties", {}).items():
        yield f"{at}.{name}"
        yield from keys(inner, root, f"{at}.{name}")
    yield from keys(node.get("items"), root, f"{at}[]")
    yield from keys(node.get("additionalProperties"), root, f"{at}.*")
    for branch in node.get("allOf", ()):
        yield from keys(
            branch["then"], root, f"{at}({branch['if']['properties']['type']['const']})"
        )


def routes():
    api = description()
    for path, item in api["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in item if method != "parameters")
    yield from (f"route parameter {p['name']}" for p in api["components"]["parameters"].values())
    for name, node in api["components"]["schemas"].items():
        yield from keys(node, api, f"body {name}")


def public_names():
    configs = (line for name in NAMES for line in keys(schema(name), schema(name), f"key {name}"))
    return {*python_names(), *commands(), *configs, *routes()}


if __name__ == "__main__":
    PINNED.write_text(
        "\n".join(sorted(public_names().union(PINNED.read_text().splitlines()))) + "\n"
    )
