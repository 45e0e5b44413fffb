"""Finds which verdicts a Python evaluator reads, from its source and without running it.

The graph needs them before any call. A read that is missed here fails when it is made, so it can
never give a stale result.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from oloproof.config.workspace import Workspace

ALL_VERDICTS = "*"


def verdicts_read_by(entry: str, workspace: Workspace) -> tuple[str, ...]:
    """The criteria that module:function names, directly or through its own module's functions."""
    module, _, function = entry.partition(":")
    source = _source(module, workspace)
    if b"verdicts" not in source:
        return ()
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return ()  # Importing it will say what is wrong.
    definitions = {name: node for node in tree.body for name in _defined_by(node)}
    reached, pending = {}, [function.partition(".")[0]]
    while pending:
        if (name := pending.pop()) in definitions and name not in reached:
            reached[name] = definitions[name]
            pending += [n.id for n in ast.walk(reached[name]) if isinstance(n, ast.Name)]
    return tuple(sorted({name for node in reached.values() for name in _criteria_in(node)}))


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
    """Only a parameter can be the case, so `result.verdicts` on a local name does not count."""
    nodes = [*ast.walk(definition)]
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)} - {"self", "cls"}
    named: dict[ast.AST, str] = {}
    for node in nodes:
        match node:
            case ast.Subscript(value=owner, slice=ast.Constant(value=str(name))):
                named[owner] = name
            case ast.Call(ast.Attribute(owner, "get"), [ast.Constant(str(name)), *_]):
                named[owner] = name
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(parameter), "verdicts") if parameter in parameters:
                yield named.get(node, ALL_VERDICTS)
