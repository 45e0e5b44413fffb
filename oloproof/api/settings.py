"""Reads the settings that the user's modules hold in memory, to set them beside a fresh import's.

A setting is a plain value in a module, in one of its classes or in one of its objects. What the
module's own code changes as it runs, or takes from the clock or from chance, is left out.
"""

import ast
import importlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from oloproof.core.canonical import digest
from oloproof.core.package import PACKAGE

_VARYING = re.compile(
    r"time|datetime|now|today|uuid\d?|random|secrets|tempfile|mk[sd]temp|getpid|argv"
)
_OF_A_LIBRARY = re.compile(
    r"(?!_)\w*(model(_name)?|prompt|template|instructions|temperature|max_tokens)"
)
_CHANGES = ("append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault", "sort")
_START = "import sys; sys.path.append(sys.argv[1]); import oloproof.api.settings as s; s.report()"
_IMPORT_SECONDS = 120

Settings = dict[str, str]
"""A digest of each value, by a name such as app.bot.model."""


def settings_of(modules: Iterable[ModuleType]) -> Settings:
    own = {module.__name__: module for module in modules}
    state = {name for module in own.values() for name in state_in(tree_of(module))}

    def walk(prefix: str, values: dict[str, Any], depth: int) -> Iterator[tuple[str, str]]:
        for name, value in [*values.items()]:
            if (
                name in state
                or name.startswith("__")
                or isinstance(value, ModuleType | FunctionType)
            ):
                continue
            if _is_plain(value):
                yield f"{prefix}.{name}", digest(repr(value))
            elif depth < 3 and isinstance(inner := _attributes(value), dict):
                kind = value if isinstance(value, type) else type(value)
                if kind.__module__ not in own:
                    inner = {
                        key: each
                        for key, each in inner.items()
                        if _OF_A_LIBRARY.fullmatch(str(key))
                    }
                yield from walk(f"{prefix}.{name}", inner, depth + 1)

    return {
        key: value for name, module in own.items() for key, value in walk(name, vars(module), 0)
    }


def settings_on_import(names: list[str], homes: list[str]) -> Settings | None:
    """What a new process finds. None if the import fails there, or would make a connection."""
    command = [sys.executable, "-P", "-B", "-c", _START, str(PACKAGE.parent)]
    given = json.dumps([names, [*sys.path, *homes]]).encode()
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=_IMPORT_SECONDS)
        return dict(json.loads(done.stdout))
    except (subprocess.TimeoutExpired, ValueError):
        return None


def report() -> None:
    """That process's side. It may not connect, since a model call made here would not be stored."""
    names, sys.path[:] = json.load(sys.stdin)
    with open(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        sys.addaudithook(lambda event, _: os._exit(1) if event == "socket.connect" else None)
        import oloproof.worker.child.server  # noqa: F401 (The API then refuses to start a build.)

        json.dump(settings_of(map(importlib.import_module, names)), answer)
    os._exit(0)


def tree_of(module: ModuleType) -> ast.Module:
    try:
        return ast.parse(Path(vars(module)["__file__"]).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])  # The worker's import will say what is wrong.


def state_in(tree: ast.Module) -> set[str]:
    """The names of the variables and attributes that are state, and not settings."""
    found: set[str] = set()
    functions = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
    for node in (
        n for each in functions if not each.name.endswith("init__") for n in ast.walk(each)
    ):
        match node:
            case ast.Global(names):
                found.update(names)
            case ast.Attribute(_, name, ast.Store()):
                found.add(name)
            case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                found.update(_names(owner))
            case ast.Call(ast.Attribute(owner, method)) if method in _CHANGES:
                found.update(_names(owner))
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
            used = {name for each in ast.walk(node.value) for name in _names(each)}
            if any(map(_VARYING.fullmatch, used)):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                found.update(name for target in targets for name in _names(target))
    return found


def _names(node: ast.AST) -> Iterator[str]:
    """The last name in `a`, `self.a` or `a[0]`."""
    if isinstance(node, ast.Subscript):
        yield from _names(node.value)
    elif isinstance(node, ast.Name | ast.Attribute):
        yield node.id if isinstance(node, ast.Name) else node.attr


def _attributes(value: Any) -> Any:
    """An object's attributes, read without running a proxy's or a lazy object's own code."""
    if isinstance(value, type):
        return dict(vars(value))
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return None


def _is_plain(value: Any, depth: int = 0) -> bool:
    if type(value) in (list, tuple, dict):
        items = [*value, *value.values()] if type(value) is dict else value
        return depth < 5 and all(_is_plain(each, depth + 1) for each in items)
    return type(value) in (str, int, float, bool, type(None))
