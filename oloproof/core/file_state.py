"""Digests of files and folders. The child records them and the parent checks them."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from hashlib import sha256

ABSENT = "absent"
UNTRACKED = "untracked"
UNREAD = "unread"  # The process had no file descriptor left to look with.
FOLDER = "a folder"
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
    except OSError as error:
        return _unreadable(error)
    return hashed.hexdigest()[:32]


def of_database(path: str, digest: Callable[[str], str] = of_file) -> str:
    """The digest of an SQLite database. SQLite keeps recent writes in a log beside the file."""
    log = path + "-wal"
    return digest(path) + (digest(log) if os.path.isfile(log) and os.path.getsize(log) else "")


def of_folder(path: str, name: str, ignored: Iterable[str], with_kinds: bool = False) -> str:
    """The names in a folder. `with_kinds` adds which of them are folders, as scandir tells."""
    try:
        with os.scandir(path) as found:
            entries = [entry for entry in found if entry.name not in UNLISTED]
    except OSError as error:
        return _unreadable(error)
    kept = [
        entry.name + "\0" if with_kinds and os.path.isdir(entry) else entry.name
        for entry in entries
        if not is_ignored(os.path.normpath(os.path.join(name, entry.name)), ignored)
    ]
    return of_bytes(os.fsencode("/".join(sorted(kept))))


def of_probe(path: str, repository: str, original: str | None) -> str:
    """What is at a path, in words. `original` is the working tree, if `repository` is a copy."""
    try:
        target = os.readlink(path)
    except OSError:
        return _kind(path)
    if original is not None and target == original + path[len(repository) :]:
        return of_probe(target, original, None)  # oloproof linked it into the copy.
    if is_inside(target, [repository]):
        target = os.path.relpath(target, os.path.dirname(path))
    return f"a link to {target} ({_kind(path)})"


def _kind(path: str) -> str:
    try:
        return FOLDER if stat.S_ISDIR(os.stat(path).st_mode) else "a file"
    except OSError:
        return ABSENT


def _unreadable(error: OSError) -> str:
    return UNREAD if error.errno in (errno.EMFILE, errno.ENFILE) else ABSENT


def signature(path: str) -> tuple[int, int, int, int] | None:
    """A value that changes when the file does. It only prompts a new digest, and is in no key."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def is_ignored(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names this path or a folder above it."""
    return any(fnmatchcase(name, form) for form in _forms_of(tuple(patterns)))


@lru_cache(maxsize=64)
def _forms_of(patterns: tuple[str, ...]) -> set[str]:
    return {
        form + below
        for pattern in map(os.path.normpath, patterns)
        for form in (pattern, pattern.replace("**/", ""))
        for below in ("", "/*")
    }


def is_inside(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)
