"""A worker's copies of files, by digest. They outlast a build, so that each travels once."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from oloproof.cluster.orders import Tree
from oloproof.core.file_state import of_file

_KEPT_SECONDS = 7 * 24 * 3600
Piece = tuple[str, bytes, bool]
"""A digest, the next bytes of its file, and whether those are the last."""


class FileCache:
    """Keeps the files that a worker has been sent, and lays them out for a build."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)

    def lacks(self, digests: Iterable[str]) -> set[str]:
        """The digests of the files that must be sent. It also drops those unused for a week."""
        missing = set()
        for digest in digests:
            try:
                os.utime(self._folder / digest)
            except FileNotFoundError:
                missing.add(digest)
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()
        return missing

    def receive(self, delivery: str, pieces: Iterable[Piece]) -> None:
        """Store a file that was sent.

        A file that was edited on its way is not kept, and `lay_out` then names it.
        """
        for digest, data, last in pieces:
            with (partial := self._folder / f"{digest}.{delivery}").open("ab") as file:
                file.write(data)
            if last and of_file(str(partial)) == digest:
                partial.replace(self._folder / digest)
            elif last:
                partial.unlink()

    def lay_out(self, tree: Tree, folder: Path) -> str | None:
        """Copy the files into a build's folder.

        Gives the name of a file that did not arrive, if any.
        """
        for name in {*tree.folders, *map(os.path.dirname, tree.files)}:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, (digest, is_program) in tree.files.items():
            if not (self._folder / digest).exists():
                return name
            shutil.copyfile(self._folder / digest, folder / name).chmod(
                0o700 if is_program else 0o600
            )
        for name, target in tree.links.items():
            (folder / name).symlink_to(target)
        return None
