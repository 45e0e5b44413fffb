"""A digest of what Python source means, which comments and formatting do not change."""

import warnings
from typing import Any

from oloproof.core.canonical import digest_bytes


def syntax_digest(source: bytes) -> str:
    import ast

    def flat(value: Any) -> Any:
        # Unlike ast.dump, this reads the same on Python versions that add an empty field.
        if isinstance(value, ast.Constant):
            return ascii(value.value)
        if isinstance(value, ast.AST):
            fields = ((name, flat(v)) for name, v in ast.iter_fields(value) if v not in (None, []))
            return type(value).__name__, *fields
        return [flat(item) for item in value] if isinstance(value, list) else value

    try:
        with warnings.catch_warnings(action="ignore"):
            return digest_bytes(ascii(flat(ast.parse(source))).encode())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return digest_bytes(source)  # It may be written for a newer Python than this one.
