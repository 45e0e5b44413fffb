"""What the coordinator may ask of a Dask worker. Each function is called on some thread of it."""

import threading
from pathlib import Path
from typing import Any

from distributed import Worker

from oloproof.cluster.file_cache import FileCache, Piece
from oloproof.cluster.orders import TOPIC, Batch, Report, Service
from oloproof.cluster.session import Session

_sessions: dict[tuple[str, str], Session] = {}  # By worker and build.
_starting = threading.Lock()


def offer(worker: Worker, build: str, service: int, digests: set[str]) -> set[str] | None:
    """The files that it lacks, or None if it has the service already."""
    if (session := _session(worker, build)) and service in session.services:
        return None
    return _file_cache(worker).lacks(digests)


def receive(worker: Worker, delivery: str, pieces: list[Piece]) -> None:
    _file_cache(worker).receive(delivery, pieces)


def equip(worker: Worker, build: str, number: int, service: Service) -> str | None:
    """Gives the name of a file that did not come."""

    def send(*event: Any) -> None:
        worker.loop.add_callback(worker.log_event, TOPIC, [build, *event])

    with _starting:
        for key in [key for key, session in _sessions.items() if session.ended]:
            del _sessions[key]
        if (session := _session(worker, build)) is None:
            folder = Path(worker.local_directory).resolve()
            session = _sessions[worker.address, build] = Session(worker.address, folder, send)
    return session.equip(number, service, _file_cache(worker))


def run(worker: Worker, batch: Batch) -> Report:
    if (session := _session(worker, batch.build)) and batch.service in session.services:
        return session.run(batch)
    return Report(worker.address, equipped=False)


def tell(worker: Worker, build: str, order: str, *arguments: Any) -> None:
    if session := _session(worker, build):
        session.obey(order, *arguments)


def _session(worker: Worker, build: str) -> Session | None:
    session = _sessions.get((worker.address, build))
    return None if session is None or session.ended else session


def _file_cache(worker: Worker) -> FileCache:
    return FileCache(Path(worker.local_directory, "oloproof-files"))
