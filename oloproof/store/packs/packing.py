"""Gathers into packs all that the remote does not have. The caller holds the build lock."""

import time
from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from oloproof.core.canonical import compact
from oloproof.core.runs import Run
from oloproof.store.evidence import Evidence
from oloproof.store.packs.format import write_pack

RESULT_COLUMNS = (
    "target, key, identity, parts, reusable, trace, trace_length, status, value, output_digest, "
    "artifacts_digest, latency_ms, usage, payload, observed"
)

_AMONG = "IN (SELECT value FROM json_each(?))"
# A baseline's result that may have borrowed is good only for the comparison that made it.
_RESULTS = """
    SELECT id FROM results WHERE reusable AND format = 2 AND pack IS ?
    AND coalesce(trace, '') NOT IN (SELECT trace FROM assumed WHERE kind = 'unconfirmed')
"""


class Counts(NamedTuple):
    """How many of each kind of row were pushed or pulled."""

    results: int = 0
    model_calls: int = 0
    runs: int = 0

    def plus(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(self, other, strict=True)))


def packings(evidence: Evidence, on_remote: Mapping[str, int]) -> Iterator["Packing"]:
    """One for each pack that is gone from the remote or cut short there, and one for what is new.

    `on_remote` has each pack's size. A pack that is made again keeps its first time, so that its
    old samples never outrank the ones that replaced them.
    """
    known = evidence.database.query("SELECT id, name, size, shared_at FROM packs")
    lost = [(number, at) for number, name, size, at in known if on_remote.get(name) != size]
    for pack, shared_at in [*lost, (None, time.time())]:
        if any((packing := Packing(evidence, pack, shared_at)).counts):
            yield packing


class Packing:
    """The rows that go into one pack."""

    def __init__(self, evidence: Evidence, pack: int | None, shared_at: float) -> None:
        """It holds the rows that were in this `pack`, or with None those that were in none."""
        self._evidence = evidence
        self._shared_at = shared_at
        self._pack = pack
        self._query = query = evidence.database.query
        runs = (
            evidence.runs.load(n) for (n,) in query("SELECT id FROM runs WHERE pack IS ?", pack)
        )
        self._runs = [*filter(_stands_for_a_commit, runs)]
        self._chunks = {
            digest: evidence.chunk(digest) for run in self._runs for digest in run.chunks
        }
        cells = (cell for chunk in self._chunks.values() for each in chunk.columns for cell in each)
        results = {cell.result for cell in cells if cell.result is not None}
        self._results = sorted(results.union(number for (number,) in query(_RESULTS, pack)))
        self._traces = [
            *{*self._column("SELECT DISTINCT trace FROM results WHERE id", self._results)} - {None}
        ]
        calls = {
            number
            for (number,) in query("SELECT id FROM calls WHERE key NOTNULL AND pack IS ?", pack)
        }
        for observed in self._column(
            "SELECT observed FROM results WHERE length(observed) > 2 AND id", self._results
        ):
            own, of_user, *_ = evidence.database.decode(observed)
            calls.update(own, of_user)
        self._calls = sorted(calls)

    @property
    def counts(self) -> Counts:
        return Counts(len(self._results), len(self._calls), len(self._runs))

    def write(self, path: Path) -> None:
        write_pack(path, self._shared_at, self._tables())

    def mark_pushed(self, name: str, size: int) -> None:
        with self._evidence.database.transaction() as connection:
            [(pack,)] = connection.execute(NOTE_PACK, [name, size, self._shared_at]).fetchall()
            runs = [run.id for run in self._runs]
            for table, ids in (("results", self._results), ("calls", self._calls), ("runs", runs)):
                connection.execute(
                    f"UPDATE {table} SET pack = ? WHERE pack IS ? AND id {_AMONG}",
                    [pack, self._pack, compact(ids)],
                )

    def _tables(self) -> Iterator[tuple[str, Iterable[Any]]]:
        """Each table comes after those that it refers to."""
        rows, traces = self._rows, self._traces
        identities = {
            *self._column("SELECT DISTINCT identity FROM results WHERE id", self._results)
        }
        identities.update(each for run in self._runs for each in run.identities.values())
        yield "identities", rows("SELECT digest, body FROM identities WHERE digest", identities)
        yield "reads", rows("SELECT trace, position, body FROM reads WHERE trace", traces)
        yield (
            "assumed",
            self._query(
                f"SELECT * FROM assumed WHERE trace {_AMONG} ORDER BY rowid", compact(traces)
            ),
        )
        listings = {*self._column("SELECT digest FROM assumed WHERE trace", traces)}
        yield "listings", rows("SELECT digest, body FROM listings WHERE digest", listings)
        bodies = self._evidence.database.query_among(
            "SELECT body FROM calls WHERE id IN ({})", self._calls
        )
        parts = {digest for (body,) in bodies for digest in self._evidence.calls.parts_in(body)}
        yield "call_parts", rows("SELECT digest, body FROM call_parts WHERE digest", parts)
        # Newest first, since the first of several with one key is the one that a pull keeps in use.
        yield "calls", rows("SELECT id, key, place, body FROM calls WHERE id", self._calls, "DESC")
        yield (
            "calls_at_import",
            rows("SELECT trace, calls FROM calls_at_import WHERE trace", traces),
        )
        yield (
            "results",
            rows(f"SELECT id, {RESULT_COLUMNS} FROM results WHERE id", self._results, "DESC"),
        )
        blocks = {digest for run in self._runs for digest in run.blocks}
        yield "blocks", rows("SELECT digest, body FROM blocks WHERE digest", blocks)
        yield "chunks", self._chunks.items()
        yield "runs", ([run.to_json()] for run in self._runs)

    def _rows(self, select: str, among: Collection[Any], order: str = "") -> Iterator[list[Any]]:
        """`select` ends with the column whose value must be `among` these."""
        values = sorted(among, reverse=bool(order))
        for row in self._evidence.database.query_among(
            f"{select} IN ({{}}) ORDER BY 1 {order}", values
        ):
            yield [*row[:-1], b64encode(row[-1]).decode()] if type(row[-1]) is bytes else row

    def _column(self, select: str, among: Collection[Any]) -> Iterator[Any]:
        return (
            value
            for (value,) in self._evidence.database.query_among(f"{select} IN ({{}})", [*among])
        )


NOTE_PACK = """
    INSERT INTO packs (name, size, shared_at, is_held) VALUES (?, ?, ?, 1)
    ON CONFLICT (name) DO UPDATE SET is_held = 1 RETURNING id
"""


def _stands_for_a_commit(run: Run) -> bool:
    """A deployed service cannot be built again, so such a run is its commit's only baseline."""
    return run.complete and run.remote and run.commit is not None
