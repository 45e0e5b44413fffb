"""Finds a module that was changed in memory, which a worker would not see.

A worker imports the user's modules from their files. After `app.PROMPT = "…"` in a notebook, or
under `mock.patch`, it would evaluate something other than what the caller has.
"""

import ast
import os
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType

from oloproof.core.file_state import is_inside
from oloproof.core.package import PACKAGE
from oloproof.errors import UsageError

_LIBRARIES = [str(PACKAGE), *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))]


def is_users(path: str | None) -> bool:
    """Whether a file or folder is the user's own, and not part of Python or of a library."""
    if not path or {"site-packages", "dist-packages"}.intersection(path.split(os.sep)):
        return False
    return not is_inside(path, _LIBRARIES)


def refuse_patched(modules: Iterable[ModuleType]) -> None:
    """Check these modules, and the user's other modules that they refer to."""
    pending, seen = [*modules], {"__main__"}
    while pending:
        module = pending.pop()
        file = vars(module).get("__file__")
        if module.__name__ in seen or not (file and is_users(file)):
            continue
        seen.add(module.__name__)
        for name in _patched_names(module, Path(file)):
            raise UsageError(
                f"{module.__name__}.{name} in this process is not what {file} says, and oloproof "
                "runs the file. If you edited the file, reload the module with importlib.reload. "
                f"If you set {name} here, set it in the file, or inside a function of your own "
                "that you evaluate instead."
            )
        for value in [*vars(module).values()]:
            if isinstance(value, ModuleType):
                pending.append(value)
            elif isinstance(value, FunctionType | type) and value.__module__ in sys.modules:
                pending.append(sys.modules[value.__module__])


def _patched_names(module: ModuleType, file: Path) -> Iterator[str]:
    """Of the constants and plain functions that the file defines once, those that now differ."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return  # The worker's import will say what is wrong.
    values, bound = vars(module), Counter(_bindings(tree))
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and bound[name] == 1 and name in values:
                    with suppress(ValueError, TypeError):
                        if _differs(ast.literal_eval(value), values[name], name in _mutated(tree)):
                            yield name
            case ast.FunctionDef(name, decorator_list=[]) | ast.AsyncFunctionDef(
                name, decorator_list=[]
            ):
                if bound[name] == 1 and name in values:
                    code = getattr(values[name], "__code__", None)
                    if code is None or (code.co_name, code.co_filename) != (name, str(file)):
                        yield name


def _differs(written: object, held: object, is_mutated: bool) -> bool:
    """A list or a dict that the module's own code may change is state, and not a setting."""
    if isinstance(written, list | dict | set) and (is_mutated or not written):
        return False
    return type(written) is not type(held) or written != held


def _bindings(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield name
            case ast.alias(name, alias):
                yield alias or name


def _mutated(tree: ast.AST) -> set[str]:
    """The names whose items are assigned to, or whose methods are called, other than to read."""
    found: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                found.update(each.id for each in ast.walk(owner) if isinstance(each, ast.Name))
            case ast.Call(ast.Attribute(owner, method)):
                if method not in ("get", "items", "keys", "values", "copy", "index", "format"):
                    found.update(each.id for each in ast.walk(owner) if isinstance(each, ast.Name))
    return found
