"""Digests of files and folders. The child records them and the parent checks them."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from fnmatch import fnmatchcase
from hashlib import sha256

ABSENT = "absent"
UNTRACKED = "untracked"
UNLISTED = frozenset((".oloproof", "oloproof.labels.jsonl", ".git", "__pycache__"))


def of_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def of_file(path: str) -> str:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return "not a file"
        hashed = sha256()
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                hashed.update(block)
    except OSError:
        return ABSENT
    return hashed.hexdigest()[:32]


def of_database(path: str) -> str:
    """SQLite keeps recent writes in a log beside the file."""
    log = path + "-wal"
    return of_file(path) + (of_file(log) if os.path.isfile(log) and os.path.getsize(log) else "")


def of_folder(path: str, name: str, ignored: Iterable[str]) -> str:
    try:
        entries = set(os.listdir(path)) - UNLISTED
    except OSError:
        return ABSENT
    kept = [e for e in entries if not is_ignored(os.path.normpath(os.path.join(name, e)), ignored)]
    return of_bytes(os.fsencode("/".join(sorted(kept))))


def signature(path: str) -> tuple[int, int, int, int] | None:
    """Changes when the file does. It only ever prompts a fresh look, and is in no key."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def is_ignored(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names this path or a folder above it."""
    return any(
        fnmatchcase(name, form) or fnmatchcase(name, form + "/*")
        for pattern in map(os.path.normpath, patterns)
        for form in (pattern, pattern.replace("**/", ""))
    )


def is_inside(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)
