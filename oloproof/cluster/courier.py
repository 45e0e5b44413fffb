"""Bringing a worker what it lacks, when a batch finds it unequipped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import trio

from oloproof.cluster.file_cache import Piece
from oloproof.cluster.link import ClusterError, Link, WorkerLost
from oloproof.cluster.orders import Service
from oloproof.store.database import token

_PARCEL_BYTES = 4_000_000
_TRIES = 3


class Courier:
    """Sends a worker the files and the action that it lacks."""

    def __init__(self, link: Link, build: str) -> None:
        self._link = link
        self._build = build
        self._turns: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)
        self._failures: Counter[str] = Counter()

    async def equip(self, worker: str, number: int, service: Service) -> None:
        """Send one worker what it lacks.

        A worker may die meanwhile. That matters only if Dask goes on choosing it.
        """
        failures = self._failures[worker]
        async with self._turns[worker]:
            try:
                if self._failures[worker] == failures:
                    await self._equip(worker, number, service)
            except WorkerLost:
                self._failures[worker] += 1
                if self._failures[worker] == _TRIES:
                    raise

    async def _equip(self, worker: str, number: int, service: Service) -> None:
        ask, tree, delivery = self._link.ask, service.tree, token()
        names = {digest: name for name, (digest, _) in tree.files.items()}
        if (lacking := await ask(worker, "offer", self._build, number, set(names))) is None:
            return
        for parcel in _parcels({digest: Path(tree.base, names[digest]) for digest in lacking}):
            await ask(worker, "receive", delivery, parcel)
        if changed := await ask(worker, "equip", self._build, number, service):
            raise ClusterError(f"{changed} changed while it was being sent. Edit nothing meanwhile")


def _parcels(paths: Mapping[str, Path]) -> Iterator[list[Piece]]:
    parcel: list[Piece] = []
    size = 0
    for digest, path in paths.items():
        with suppress(OSError), path.open("rb") as file:  # The worker names one that has gone.
            while data := file.read(_PARCEL_BYTES):
                parcel.append((digest, data, False))
                if (size := size + len(data)) >= _PARCEL_BYTES:
                    yield parcel
                    parcel, size = [], 0
            parcel.append((digest, b"", True))
    if parcel:
        yield parcel
