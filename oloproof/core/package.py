"""oloproof's own files."""

import os
from functools import cache
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parent.parent

# A wheel holds schemas/, grammar/ and examples/ under _data; a checkout has them at its top.
DATA = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent


@cache
def own_digest() -> str:
    """Names this very build of oloproof, so that the action cache never outlives a fix."""
    hashed = sha256()
    for path in _own_files():
        with open(path, "rb", buffering=0) as file:
            hashed.update(file.read() + b"\0")
    return hashed.hexdigest()


@cache
def own_stamp() -> str:
    """Names this installation and its state, without the time that reading its files takes."""
    states = [(s.st_ino, s.st_size, s.st_ctime_ns) for s in map(os.stat, _own_files())]
    return sha256(repr(states).encode()).hexdigest()


@cache
def _own_files() -> list[str]:
    # Every command pays for this, and pathlib's glob would take three times as long.
    files = [*map(str, (*DATA.glob("schemas/*.json"), *DATA.glob("grammar/*.lark")))]
    for folder, inner, names in os.walk(PACKAGE):
        inner[:] = [name for name in inner if not name.startswith("_")]
        files += [f"{folder}/{name}" for name in names if name.endswith(".py")]
    return sorted(files)
