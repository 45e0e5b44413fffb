"""make for LLM tests: rebuild only what is stale, and decide on exact intervals."""

from typing import TYPE_CHECKING

from oloproof.sdk import CONVERSATION, TransientError, current_case, system

# `import *` is for code under test, which may have a `run` or a `load` of its own.
__all__ = ["CONVERSATION", "TransientError", "current_case", "system"]
__version__ = "0.1.0"

_LAZY = ("ConfigError", "Result", "assert_gate", "evaluate", "load", "run")

if TYPE_CHECKING:
    from oloproof.api import ConfigError as ConfigError
    from oloproof.api import Result as Result
    from oloproof.api import assert_gate as assert_gate
    from oloproof.api import evaluate as evaluate
    from oloproof.api import load as load
    from oloproof.api import run as run
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, so that `import oloproof` needs no dependency."""
        if name not in _LAZY:
            raise AttributeError(f"module 'oloproof' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("oloproof.api"), name)

    def __dir__() -> "list[str]":
        return sorted({*globals(), *_LAZY})
