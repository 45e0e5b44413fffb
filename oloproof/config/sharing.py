"""Reads `shared`, the paths that a git baseline may borrow."""

import os
from collections.abc import Callable, Sequence


def shared_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test of whether one of these globs names a path, or a folder above it.

    They are read as lines of .gitignore that start with a slash, so `*` stays within one folder.
    """
    if not patterns:
        return lambda name: False
    from pathspec import GitIgnoreSpec

    paths = (os.path.normpath(pattern).removesuffix("/**").lstrip("/") for pattern in patterns)
    spec = GitIgnoreSpec.from_lines("**" if path == "." else f"/{path}" for path in paths)
    return lambda name: spec.match_file(name)
