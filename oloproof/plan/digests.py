"""Digests of files, remembered by each file's status so that an unchanged file is read once."""

import marshal
import os
import time
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from oloproof.core import file_state
from oloproof.core.canonical import digest_bytes
from oloproof.store.cache import ActionCache

_LARGE_BYTES = 1 << 18  # Below this, reading a file is as quick as looking it up.
_SECOND_NS = 1_000_000_000


def status_text(status: os.stat_result) -> str:
    """Changes whenever the file does. The change time cannot be set back, as the others can."""
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"


def state_digest(statuses: Mapping[str, os.stat_result]) -> str | None:
    """Changes whenever one of the files does. None if one was written too recently to tell."""
    newest = max(statuses.values(), key=attrgetter("st_ctime_ns"), default=None)
    if newest is not None and not _has_settled(newest, time.time_ns()):
        return None
    facts = map(attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino"), statuses.values())
    # This version of the format writes equal values alike, whichever objects they share.
    return digest_bytes(marshal.dumps([[*statuses], [*facts]], 2))


def file_digest(path: str, cache: ActionCache) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return file_state.ABSENT
    if status.st_size < _LARGE_BYTES or not _has_settled(status, time.time_ns()):
        return file_state.of_file(path)
    return str(cache.remember(["file", status_text(status)], lambda: file_state.of_file(path)))


def file_digests(
    root: str,
    statuses: Mapping[str, os.stat_result],
    cache: ActionCache,
    remember: bool,
    subject: str = "",
) -> dict[str, str]:
    """For many files at once, by their names from `root`. Each `subject` has a cache entry."""
    known, now = cache.get(["file digests", subject]) or {}, time.time_ns()
    digests, settled = {}, {}
    for name, status in statuses.items():
        text = status_text(status)
        if (digest := known.get(text)) is not None:
            digests[name] = settled[text] = digest
        else:
            digests[name] = file_digest(os.path.join(root, name), cache)
            if _has_settled(status, now):
                settled[text] = digests[name]
    if remember and not settled.keys() <= known.keys():
        cache.put([(["file digests", subject], settled)])
    return digests


def by_content(
    what: str, digests: Mapping[str, str], cache: ActionCache, compute: Callable[[str], Any]
) -> dict[str, Any]:
    """`compute(name)` for each file, which must depend on its content alone."""
    known, found = cache.get(["by content", what]) or {}, {}
    for name, digest in digests.items():
        found[name] = known[digest] if digest in known else compute(name)
    if not known.keys() >= set(digests.values()):
        cache.put([(["by content", what], {digests[name]: found[name] for name in found})])
    return found


def _has_settled(status: os.stat_result, now_ns: int) -> bool:
    """Whether another write would show in the status. Some file systems keep whole seconds."""
    whole_seconds = status.st_ctime_ns % _SECOND_NS == 0
    return now_ns - status.st_ctime_ns > (2 * _SECOND_NS if whole_seconds else _SECOND_NS // 20)
