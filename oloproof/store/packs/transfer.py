"""The process that talks to a remote through fsspec. remote.py starts it and ends it.

It reads requests from stdin, one on each line. It writes an empty line whenever it makes progress,
and then one line of JSON with its answer.
"""

import json
import os
import sys
from datetime import datetime
from typing import IO, Any

_PIECE = 5 * 2**20  # S3 takes no smaller part of an upload.
_TIMES = ("mtime", "LastModified", "last_modified", "updated", "created")


class Transfer:
    """Lists, reads and writes the files of one remote folder."""

    def __init__(self, url: str) -> None:
        from fsspec.core import url_to_fs

        self._files, self._folder = url_to_fs(url, use_listings_cache=False)
        self._is_local = "file" in self._files.protocol

    def list(self) -> dict[str, tuple[int, float]]:
        """Each file's size, and when it was written."""
        try:
            entries = self._files.ls(self._folder, detail=True)
        except FileNotFoundError:
            return {}
        files = (entry for entry in entries if entry["type"] == "file")
        return {
            each["name"].rpartition("/")[2]: (each["size"], _written_at(each)) for each in files
        }

    def get(self, name: str, local: str, most: int) -> None:
        with (
            self._files.open(f"{self._folder}/{name}", "rb", block_size=_PIECE) as source,
            open(local, "wb") as file,
        ):
            _copy(source, file, most)

    def put(self, local: str, name: str) -> None:
        """A bucket shows an object only when it is whole. In a folder, a rename does that."""
        final = f"{self._folder}/{name}"
        first = f"{final}.{os.urandom(4).hex()}.part" if self._is_local else final
        if self._is_local:
            self._files.makedirs(self._folder, exist_ok=True)
        with open(local, "rb") as source, self._files.open(first, "wb", block_size=_PIECE) as file:
            _copy(source, file, os.path.getsize(local))
        if self._is_local:
            os.replace(first, final)

    def delete(self, name: str) -> None:
        self._files.rm_file(f"{self._folder}/{name}")


def _copy(source: IO[bytes], target: IO[bytes], most: int) -> None:
    while most >= 0 and (piece := source.read(_PIECE)):
        most -= target.write(piece)
        print(flush=True)


def _written_at(entry: dict[str, Any]) -> float:
    """Each kind of remote has its own name for it. A file of unknown age counts as new."""
    found = next((entry[name] for name in _TIMES if entry.get(name)), datetime.now())
    found = datetime.fromisoformat(found) if isinstance(found, str) else found
    return found.timestamp() if isinstance(found, datetime) else float(found)


def main() -> None:
    transfer: Transfer | None = None
    for line in sys.stdin:
        verb, *arguments = json.loads(line)
        answer: dict[str, Any] = {}
        try:
            if transfer is None:
                transfer = Transfer(*arguments)
            else:
                answer["value"] = getattr(transfer, verb)(*arguments)
        except Exception as error:  # Each kind of remote has errors of its own.
            answer["error"] = f"{type(error).__name__}: {error}"
        print(json.dumps(answer), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
