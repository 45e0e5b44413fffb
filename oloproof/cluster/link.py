"""The Dask client, driven from trio. Dask's errors are translated here and nowhere else."""

import logging
import math
import pickle
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import trio
from distributed import Client, KilledWorker

from oloproof.cluster.orders import TOPIC, Batch, Report
from oloproof.core.package import own_digest
from oloproof.errors import OloproofError

T = TypeVar("T")
_ANSWER_SECONDS = 8
_CLOSE_SECONDS = 3


class ClusterError(OloproofError):
    """Why the build cannot go on, as a clause, and then what to do."""


class WorkerLost(ClusterError):
    """A worker died or left while it was being asked something."""


def _entries() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Nested functions are pickled whole. So the scheduler needs no oloproof, and a worker with
    none, or with another, can say so."""

    def oloproof_batch(digest: str, message: bytes, worker: Any = None) -> bytes | str:
        import pickle

        from distributed import get_worker

        worker = worker or get_worker()
        try:
            from oloproof.cluster import worker as functions
            from oloproof.core.package import own_digest
        except ImportError as error:
            return f"the worker {worker.address} cannot import oloproof ({error})"
        if own_digest() != digest:
            return f"the worker {worker.address} has another version of oloproof"
        name, arguments = pickle.loads(message)
        return pickle.dumps(getattr(functions, name)(worker, *arguments))

    async def beside_the_tasks(digest: str, message: bytes, dask_worker: Any) -> bytes | str:
        import asyncio

        return await asyncio.to_thread(oloproof_batch, digest, message, dask_worker)

    return oloproof_batch, beside_the_tasks


class Link:
    """A connection to the Dask scheduler."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._client: Any = None
        self._threads = trio.CapacityLimiter(math.inf)
        self._as_task, self._at_once = _entries()

    async def connect(self, hear: Callable[[Any], None]) -> None:
        """`hear` gets each of the workers' events, on trio's thread."""
        token = trio.lowlevel.current_trio_token()

        def heard(event: tuple[float, Any]) -> None:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(hear, event[1])

        def connect() -> None:
            self._client = Client(self.address, timeout=_ANSWER_SECONDS / 2, set_as_default=False)
            self._client.subscribe_topic(TOPIC, heard)

        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        for noisy in ("distributed.client", "tornado", "asyncio"):
            logging.getLogger(noisy).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        await self._promptly(connect, "cannot be reached")

    async def workers(self) -> int:
        return len(await self._promptly(self._client.nthreads, "was lost"))

    async def submit(self, batch: Batch) -> Report:
        """Dask chooses the worker, and another if that one is lost."""
        message = pickle.dumps(("run", [batch]))

        def wait() -> Any:
            return self._client.submit(self._as_task, own_digest(), message, pure=False).result()

        try:
            report: Report = _opened(await self._on_a_thread(wait))
        except KilledWorker:
            raise ClusterError("several workers died on one batch. Read their logs") from None
        except ClusterError:
            raise
        except Exception as error:
            await self.workers()
            raise ClusterError(
                f"a batch failed ({_named(error)}). Read the workers' logs"
            ) from None
        return report

    async def ask(self, worker: str, function: str, *arguments: Any) -> Any:
        try:
            answers = await self._run([worker], "raise", function, arguments)
            answer = answers[worker]
        except Exception as error:
            raise WorkerLost(
                f"the worker {worker} failed ({_named(error)}). Read its log"
            ) from None
        return _opened(answer)

    async def tell_all(self, *arguments: Any) -> None:
        """A worker that does not hear is not waited for."""
        with trio.move_on_after(_CLOSE_SECONDS), suppress(Exception):
            await self._run(None, "ignore", "tell", arguments)

    async def close(self) -> None:
        if self._client is not None:
            with trio.move_on_after(_CLOSE_SECONDS), suppress(Exception):
                await self._on_a_thread(lambda: self._client.close(timeout=1))

    async def _run(self, workers: list[str] | None, on_error: str, *order: Any) -> Any:
        arguments = (self._at_once, own_digest(), pickle.dumps(order))
        return await self._on_a_thread(
            lambda: self._client.run(*arguments, workers=workers, on_error=on_error)
        )

    async def _promptly(self, work: Callable[[], T], trouble: str) -> T:
        why = f"no answer in {_ANSWER_SECONDS} s"
        with trio.move_on_after(_ANSWER_SECONDS):
            try:
                return await self._on_a_thread(work)
            except Exception as error:
                why = _named(error)
        raise ClusterError(
            f"the scheduler at {self.address} {trouble} ({why}). Check that it is running, its "
            "address and any TLS settings"
        )

    async def _on_a_thread(self, work: Callable[[], T]) -> T:
        return await trio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._threads)


def _opened(answer: bytes | str) -> Any:
    if isinstance(answer, str):
        raise ClusterError(f"{answer}. Install this very version there, and restart the worker")
    return pickle.loads(answer)


def _named(error: BaseException) -> str:
    """Dask wraps the real cause in the addresses of its own objects."""
    while error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    return str(error).rpartition(">: ")[2][:200] or type(error).__name__
