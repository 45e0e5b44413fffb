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
from types import FunctionType, ModuleType

from oloproof.api.settings import settings_of, settings_on_import, state_in, tree_of
from oloproof.core.canonical import digest
from oloproof.core.file_state import is_inside
from oloproof.core.package import PACKAGE
from oloproof.errors import UsageError

_LIBRARIES = [str(PACKAGE), *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))]

_checked: set[str] = set()  # The states of memory that a fresh import has been found to match.


def is_users(path: str | None) -> bool:
    """Whether a file or folder is the user's own, and not part of Python or of a library."""
    if not path or {"site-packages", "dist-packages"}.intersection(path.split(os.sep)):
        return False
    return not is_inside(path, _LIBRARIES)


def refuse_patched(modules: Iterable[ModuleType], homes: list[str]) -> None:
    """Check these modules, and the user's other modules that they refer to."""
    own = _reached(modules)
    for module in own:
        for name in _patched_names(module):
            raise _refusal(f"{module.__name__}.{name}")
    held = settings_of(own)
    if held and digest(held) not in _checked:
        fresh = settings_on_import([module.__name__ for module in own], homes) or {}
        for name in held.keys() & fresh.keys():
            if held[name] != fresh[name]:
                raise _refusal(name)
        _checked.add(digest(held))


def _refusal(name: str) -> UsageError:
    return UsageError(
        f"{name} in this process is not what a fresh import gives, and oloproof imports your code "
        "afresh. If you edited a file, reload the module with importlib.reload. If you set it "
        "here, set it in the file, or inside a function of your own that you evaluate instead. To "
        'run the files as they are, pass {"callable": "module:function"}.'
    )


def _reached(modules: Iterable[ModuleType]) -> list[ModuleType]:
    pending, found = [*modules], dict[str, ModuleType]()
    while pending:
        module = pending.pop()
        if module.__name__ in ("__main__", *found) or not is_users(vars(module).get("__file__")):
            continue
        found[module.__name__] = module
        for value in [*vars(module).values()]:
            owner = value if issubclass(type(value), FunctionType | type) else type(value)
            if type(value) is ModuleType:
                pending.append(value)
            elif owner.__module__ in sys.modules:
                pending.append(sys.modules[owner.__module__])
    return [*found.values()]


def _patched_names(module: ModuleType) -> Iterator[str]:
    """Of the constants and plain functions that the file defines once, those that now differ."""
    tree, file = tree_of(module), module.__file__
    state = state_in(tree)
    values, bound = vars(module), Counter(_bindings(tree))
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and bound[name] == 1 and name in values:
                    with suppress(ValueError, TypeError):
                        if _differs(ast.literal_eval(value), values[name], name in state):
                            yield name
            case ast.FunctionDef(name, decorator_list=[]) | ast.AsyncFunctionDef(
                name, decorator_list=[]
            ):
                if bound[name] == 1 and name in values:
                    code = getattr(values[name], "__code__", None)
                    if code is None or (code.co_name, code.co_filename) != (name, file):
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
