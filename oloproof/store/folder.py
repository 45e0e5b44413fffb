"""The `.oloproof/` folder, and the lock that lets one build at a time use it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from oloproof.core import posix
from oloproof.errors import StoreWriteError, UsageError

NAME = ".oloproof"


class Folder:
    """Creates and locks `.oloproof/`."""

    def __init__(self, project: Path) -> None:
        self.path = project / NAME
        self.evidence = self.path / "evidence.db"
        self.live = self.path / "live.db"
        self.cache = self.path / "cache"
        self._lock = self.path / "build.lock"

    def write(self, name: str, content: bytes) -> None:
        """Bring one small file up to date."""
        for path, wanted in ((self.path / ".gitignore", b"*\n"), (self.path / name, content)):
            try:
                if not path.is_file() or path.read_bytes() != wanted:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(wanted)
            except OSError as error:
                raise StoreWriteError(
                    f"cannot write {path}: {error.strerror}. "
                    "Free some space or fix the folder's permissions, and run again."
                ) from None

    def create(self) -> None:
        self.write(self._lock.name, b"")

    def locked(self, before_waiting: Callable[[], None]) -> AbstractContextManager[None]:
        self.create()
        return posix.exclusive(self._lock, before_waiting)

    def is_building(self) -> bool:
        return posix.is_locked(self._lock)

    def serving(self) -> AbstractContextManager[None]:
        """Hold the lock that allows one server for each project.

        Two servers would each route by their own memory, and miss the other's rollback.
        """

        def refuse() -> None:
            raise UsageError("another `oloproof serve` is running in this project. Stop it first.")

        self.create()
        return posix.exclusive(self.path / "serve.lock", refuse)
