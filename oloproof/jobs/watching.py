"""`build --watch`: waiting until something that the last build rested on is touched."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from oloproof.config.workspace import is_virtualenv
from oloproof.worker.child.fingerprints import signature

_POLL_SECONDS = 0.2
_MOST_FILES = 20_000


class Watcher:
    """File times only prompt a new plan. The plan reads content, as always."""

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
        while all(signature(path) == before for path, before in self._seen.items()):
            time.sleep(_POLL_SECONDS)
        time.sleep(_POLL_SECONDS / 2)  # An editor may save in several steps.


def every_file(root: Path) -> Iterator[str]:
    """After a mistake there is no trace to say which files matter."""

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
