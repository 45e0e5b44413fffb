"""Decides how each function given to `evaluate` reaches its worker: by import, or pickled."""

import inspect
import linecache
import os
import sys
import textwrap
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from oloproof.api.patches import is_users, refuse_patched
from oloproof.api.pickling import pickled
from oloproof.core.canonical import digest
from oloproof.core.sent import SENT_MODULE, SentFunction


def name_of(function: Any) -> str:
    named = getattr(function, "func", function)  # A functools.partial has no name of its own.
    return str(getattr(named, "__name__", type(named).__name__)).strip("<>")


class Functions:
    """Collects the functions given to `evaluate`, and how a worker is to get each one."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._homes: list[str] = []  # The folders that the functions' modules are imported from.
        self.sent: dict[str, SentFunction] = {}

    def entry(self, function: Callable[..., Any]) -> str:
        """The function as module:function."""
        if (module := _importable_from(function)) is not None:
            self._use([module])
            return f"{module.__name__}:{function.__qualname__}"
        data, by_value, modules = pickled(function)
        self._use(modules)
        own = [each for each in by_value if is_users(each.__code__.co_filename)]
        files = {(name := each.__code__.co_filename): linecache.getlines(name) for each in own}
        sent = SentFunction(b64encode(data).decode(), "\n".join(map(_source_of, own)), files)
        # With its digest in its name, a changed evaluator is never taken for the one it was.
        stem = name_of(function) if name_of(function).isidentifier() else "function"
        self.sent[entry := f"{SENT_MODULE}:{stem}_{digest(sent.pickled)[:16]}"] = sent
        return entry

    def python_path(self) -> list[str]:
        """The folders that this process imports the user's own modules from, in its order."""
        folders = [each for each in map(os.path.abspath, sys.path) if is_users(each)]
        folders = [
            each for each in (*folders, *self._homes, str(self._root)) if os.path.isdir(each)
        ]
        return [*dict.fromkeys(os.path.relpath(each, self._root) for each in folders)]

    def _use(self, modules: Iterable[ModuleType]) -> None:
        own = [each for each in modules if is_users(getattr(each, "__file__", None))]
        self._homes += filter(None, map(_home_of, own))
        refuse_patched(own, self._homes)


def _importable_from(function: Any) -> ModuleType | None:
    """Its module, if importing that by name would give this very function."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    if module is None or module.__name__ == "__main__" or _home_of(module) is None:
        return None
    found: Any = module
    for attribute in getattr(function, "__qualname__", "").split("."):
        found = getattr(found, attribute, None)
    return module if found is function else None


def _home_of(module: ModuleType) -> str | None:
    """The folder from which the module's name leads to its file."""
    file = Path(module.__dict__.get("__file__") or "").absolute()
    stem = file.parent if file.stem == "__init__" else file.parent / file.name.partition(".")[0]
    names = tuple(module.__name__.split("."))
    if file.is_file() and stem.parts[-len(names) :] == names and all(map(str.isidentifier, names)):
        return str(stem.parents[len(names) - 1])
    return None


def _source_of(function: FunctionType) -> str:
    """Text that parses, or nothing. A lambda's line may be part of a larger statement."""
    with suppress(OSError, SyntaxError, TypeError):
        source = textwrap.dedent(inspect.getsource(function))
        compile(source, "", "exec")
        return source
    return ""
