"""The folder or the bucket that holds a team's packs."""

import json
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from oloproof.core.posix import ProcessGroups, is_readable
from oloproof.errors import OloproofError

_START_SECONDS = 60  # It only imports libraries, which a slow machine may take long over.


class RemoteError(OloproofError):
    """The remote is down, hangs, or refused."""


class Entry(NamedTuple):
    """One file on the remote."""

    size: int
    written_at: float


class Remote:
    """A client of the team's cache.

    It is reached from another process, which has the project's variables and can be ended.
    """

    def __init__(
        self,
        url: str,
        root: Path,
        environ: Mapping[str, str],
        mask: Callable[[str], str],
        patience: float,
    ) -> None:
        """It gives up after `patience` seconds with no progress. `mask` hides secrets."""
        self._url, self._mask, self._patience = url, mask, patience
        self.shown = mask(url)
        self._is_open = False
        self._groups = ProcessGroups()
        self._process = self._groups.start(
            [sys.executable, "-P", str(Path(__file__).with_name("transfer.py"))],
            cwd=root,
            env=environ,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def list(self) -> dict[str, Entry]:
        """List the remote's files. Call this before any other method."""
        if not self._is_open:
            self._ask(_START_SECONDS, "open", self._url)
            self._is_open = True
        return {name: Entry(*each) for name, each in self._ask(self._patience, "list").items()}

    def get(self, name: str, local: Path, most: int) -> None:
        self._ask(2 * self._patience, "get", name, str(local), most)

    def put(self, local: Path, name: str) -> None:
        self._ask(2 * self._patience, "put", str(local), name)

    def delete(self, name: str) -> None:
        self._ask(self._patience, "delete", name)

    def close(self) -> None:
        with self._process:
            self._groups.kill(self._process)
        self._groups.close()

    def _ask(self, seconds: float, *request: Any) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        requests.write(json.dumps(request).encode() + b"\n")
        received = b""
        while not (received.strip() and received.endswith(b"\n")):
            if not is_readable(replies, seconds):
                raise RemoteError(f"it gave no answer for {seconds:g} s")
            if not (piece := replies.read(1 << 20)):
                raise RemoteError("the process that talks to it ended")
            received += piece
        if "error" in (answer := json.loads(received)):
            raise RemoteError(self._mask(answer["error"]).partition("\n")[0][:300].rstrip("."))
        return answer.get("value")
