"""`--watch`: waits until something that the last build rested on is touched."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from watchfiles import watch

from oloproof.config.interpreters import is_virtualenv
from oloproof.core.file_state import signature

_MOST_FILES = 20_000
_QUIET_MS = 10  # An editor may save in several steps.
_RECHECK_MS = 500  # Some file systems, such as network ones, send no events.


class Watcher:
    """Waits for a change to the files that a build depends on.

    Events and file times only prompt a new plan. The plan reads content, as always.
    """

    def __init__(self) -> None:
        self._seen: dict[str, object] = {}

    @property
    def paths(self) -> list[str]:
        return [*self._seen]

    def look(self) -> None:
        """Call before a build, so that an edit made during it is noticed after."""
        self._seen = {path: signature(path) for path in self._seen}

    def wait(self, paths: Iterable[str], announce: Callable[[], None]) -> None:
        self._seen = {p: self._seen[p] if p in self._seen else signature(p) for p in paths}
        announce()
        if self._has_changed():
            return
        folders = {*self._seen, *map(os.path.dirname, self._seen)}
        for _ in watch(
            *filter(os.path.isdir, folders),
            watch_filter=None,
            step=_QUIET_MS,
            rust_timeout=_RECHECK_MS,
            yield_on_timeout=True,
            recursive=False,
            ignore_permission_denied=True,
        ):
            if self._has_changed():
                return

    def _has_changed(self) -> bool:
        return any(signature(path) != before for path, before in self._seen.items())


def every_file(root: Path) -> Iterator[str]:
    """After a mistake there is no read log to say which files matter."""

    def walk() -> Iterator[str]:
        for folder, inner, files in os.walk(root):
            kept = (
                n
                for n in inner
                if not n.startswith(".") and n not in ("node_modules", "__pycache__")
            )
            inner[:] = [n for n in kept if not is_virtualenv(Path(folder, n))]
            yield folder
            yield from (os.path.join(folder, name) for name in files)

    return islice(walk(), _MOST_FILES)
