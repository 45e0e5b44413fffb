"""Finds which verdicts and model calls a Python evaluator reads, from its source alone.

The graph needs them before any call. A read that is missed here fails when it is made, so it can
never give a stale result.
"""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from oloproof.config.document import Section
from oloproof.config.settings import CodeSettings
from oloproof.config.workspace import Workspace
from oloproof.core.calls import OBSERVED_NAMES

ALL_VERDICTS = "*"


def verdicts_read_by(section: Section, workspace: Workspace) -> tuple[str, ...]:
    """The criteria that a block's function names, itself or through its module's functions."""
    reached = _reached(section, workspace, ["verdicts"])
    return tuple(sorted({name for node in reached for name in _criteria_in(node)}))


def observed_names_read_by(section: Section, workspace: Workspace) -> tuple[str, ...]:
    """Which of `tool_calls`, `usage` and the like it reads."""
    reached = _reached(section, workspace, OBSERVED_NAMES)
    read = {name for node in reached for name, _ in _fields_in(node)}
    return tuple(name for name in OBSERVED_NAMES if name in read)


def _reached(section: Section, workspace: Workspace, words: Sequence[str]) -> list[ast.stmt]:
    """The definitions that the function may run. None are given if its module has no such word."""
    module, _, function = CodeSettings(section).callable.partition(":")
    sent = section.sent_function
    source = sent.source.encode() if sent else _source(module, workspace)
    if not any(word.encode() in source for word in words):
        return []
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # Importing it will say what is wrong.
    if sent:
        return tree.body
    definitions = {name: node for node in tree.body for name in _defined_by(node)}
    reached, pending = {}, [function.partition(".")[0]]
    while pending:
        if (name := pending.pop()) in definitions and name not in reached:
            reached[name] = definitions[name]
            pending += [n.id for n in ast.walk(reached[name]) if isinstance(n, ast.Name)]
    return [*reached.values()]


def _source(module: str, workspace: Workspace) -> bytes:
    for folder in workspace.python_path:
        stem = Path(workspace.path_of(folder), *module.split("."))
        for path in (stem / "__init__.py", Path(f"{stem}.py")):
            if path.is_file():
                return path.read_bytes()
    return b""


def _defined_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [node.name]
    targets = node.targets if isinstance(node, ast.Assign) else []
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _criteria_in(definition: ast.AST) -> Iterator[str]:
    named: dict[ast.AST, str] = {}
    for node in ast.walk(definition):
        match node:
            case ast.Subscript(value=owner, slice=ast.Constant(value=str(name))):
                named[owner] = name
            case ast.Call(ast.Attribute(owner, "get"), [ast.Constant(str(name)), *_]):
                named[owner] = name
    return (named.get(n, ALL_VERDICTS) for name, n in _fields_in(definition) if name == "verdicts")


def _fields_in(definition: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Only a parameter can be the case, so `response.usage` on a local name does not count."""
    nodes = [*ast.walk(definition)]
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)} - {"self", "cls"}
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(owner), name) if owner in parameters:
                yield name, node
            case ast.Call(ast.Name("getattr"), [ast.Name(owner), ast.Constant(str(name)), *_]):
                if owner in parameters:
                    yield name, node
