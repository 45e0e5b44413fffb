"""Adds one pack's rows to the store, under new local ids. The caller holds the build lock."""

import json
import sqlite3
from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from oloproof.core.canonical import compact, digest_bytes
from oloproof.core.records import Cell, Chunk
from oloproof.core.runs import Run, Samples
from oloproof.errors import DamagedStoreError
from oloproof.store.evidence import Evidence
from oloproof.store.packs.format import BadPack, Rows, read_pack
from oloproof.store.packs.packing import NOTE_PACK, RESULT_COLUMNS, Counts

_INCOMING = f"CREATE TEMP TABLE IF NOT EXISTS incoming (theirs, {RESULT_COLUMNS})"
_SAME_RESULT = """
    FROM by_key JOIN results own USING (key, id)
    WHERE by_key.key = incoming.key AND own.trace IS incoming.trace AND own.value IS incoming.value
    AND own.latency_ms IS incoming.latency_ms AND own.payload = incoming.payload
"""
_UNREADABLE = """
    SELECT 1 FROM incoming WHERE NOT (json_valid(payload) AND json_valid(coalesce(usage, '1')))
"""
_MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError, DamagedStoreError)


def held_packs(evidence: Evidence) -> list[str]:
    return [name for (name,) in evidence.database.query("SELECT name FROM packs WHERE is_held")]


def unpack(evidence: Evidence, path: Path, shared_at: float, prefers_remote: bool) -> Counts:
    """Add a pack's rows, and count those that were new. A pack that raises BadPack adds nothing."""
    evidence.results.index()
    first_call = evidence.calls.begin_build()
    with evidence.database.transaction() as connection:
        [(pack,)] = connection.execute(
            NOTE_PACK, [path.name, path.stat().st_size, shared_at]
        ).fetchall()
        unpacker = _Unpacker(evidence, connection, pack, prefers_remote)
        try:
            for table, rows in read_pack(path):
                unpacker.add(table, rows)
        except (*_MALFORMED, sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise BadPack("its content is malformed") from None
        counts = unpacker.finish()
    if unpacker.replaced:  # Results that were built on the old samples must not outlive them.
        evidence.calls.retire_users(unpacker.replaced, first_call)
    return counts


class _Unpacker:
    def __init__(
        self, evidence: Evidence, connection: sqlite3.Connection, pack: int, prefers_remote: bool
    ) -> None:
        self._evidence = evidence
        self._sql = connection
        self._pack = pack
        self._prefers_remote = prefers_remote
        self._first_result = evidence.results.next_id()
        self._new_traces: set[str] = set()
        self._call_ids: dict[int, int] = {}  # Each of these maps the pack's name to the local one.
        self._result_ids: dict[int, int] = {}
        self._chunks: dict[str, str] = {}
        self._keyed: set[str] = set()  # The keys that one of the pack's calls has taken.
        self.replaced: set[str] = set()  # Those among them that a different call had here.
        self._calls = self._runs = 0
        connection.execute(_INCOMING)

    def add(self, table: str, rows: Rows) -> None:
        if table in ("identities", "blocks"):
            if any(digest_bytes(body.encode()) != digest for digest, body in rows):
                raise ValueError
            self._sql.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)
        elif table in ("listings", "call_parts"):
            bodies = [(digest, b64decode(body)) for digest, body in rows]
            self._sql.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", bodies)
        else:
            adders: dict[str, Callable[..., None]] = {
                "reads": self._add_read,
                "assumed": self._add_assumed,
                "calls": self._add_call,
            }
            adders |= {
                "calls_at_import": self._add_import,
                "chunks": self._add_chunk,
                "runs": self._add_run,
            }
            if table == "results":
                self._add_results(rows)
            for row in () if table == "results" else rows:
                adders[table](*row)

    def finish(self) -> Counts:
        return Counts(
            self._evidence.results.next_id() - self._first_result, self._calls, self._runs
        )

    def _add_read(self, trace: str, position: int, body: str) -> None:
        if not all(len(read) == 3 for read in json.loads(body)):
            raise ValueError
        if self._sql.execute(
            "INSERT OR IGNORE INTO reads VALUES (?, ?, ?)", [trace, position, body]
        ).rowcount:
            self._new_traces.add(trace)

    def _add_assumed(self, trace: str, position: int, kind: str, name: str, digest: str) -> None:
        if trace in self._new_traces and isinstance(json.loads(name), str):
            self._sql.execute(
                "INSERT INTO assumed VALUES (?, ?, ?, ?, ?)", [trace, position, kind, name, digest]
            )

    def _add_call(self, theirs: int, key: str | None, place: str | None, text: str) -> None:
        """A call whose key is taken is kept for its result's sake, and is never replayed."""
        self._evidence.calls.parts_in(body := b64decode(text))  # This raises if it is malformed.
        sql = "SELECT id, body FROM calls WHERE key = ? ORDER BY id DESC"
        own = self._sql.execute(sql, [key]).fetchall()
        takes_key = key not in self._keyed and (self._prefers_remote or not own)
        self._keyed.update(filter(None, [key]))
        for number, stored in own[:1] if takes_key else own:
            if stored == body:
                self._call_ids[theirs] = number
                self._sql.execute("UPDATE calls SET pack = ? WHERE id = ?", [self._pack, number])
                return
        if key and takes_key and own:
            self.replaced.add(key)
        values = [key if takes_key else None, place, self._first_result, body, self._pack]
        added = self._sql.execute("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?)", values)
        self._call_ids[theirs] = added.lastrowid or 0
        self._calls += 1

    def _add_import(self, trace: str, calls: str) -> None:
        own = [self._call_ids[each] for each in json.loads(calls) if each in self._call_ids]
        self._sql.execute(
            "INSERT OR IGNORE INTO calls_at_import VALUES (?, ?)", [trace, compact(own)]
        )

    def _add_results(self, rows: Rows) -> None:
        for row in rows:
            if row[-1] and len(row[-1]) > 2:
                observed = json.loads(row[-1])
                observed[:2] = ([self._call_ids[each] for each in ids] for ids in observed[:2])
                row[-1] = compact(observed)
        sql = self._sql
        sql.executemany(f"INSERT INTO incoming VALUES ({','.join('?' * 16)})", rows)
        if sql.execute(_UNREADABLE).fetchone():
            raise ValueError
        same: dict[int, int] = {}
        if not self._prefers_remote and self._first_result > 1:
            same = dict(
                sql.execute(
                    f"SELECT theirs, (SELECT own.id {_SAME_RESULT}) AS own FROM incoming WHERE own"
                )
            )
            sql.executemany(
                "DELETE FROM incoming WHERE rowid = ?",
                [[n] for n, row in enumerate(rows, 1) if row[0] in same],
            )
            sql.executemany(
                "UPDATE results SET pack = ? WHERE id = ?", [(self._pack, n) for n in same.values()]
            )
        # The first that verifies is used: of pulled results the earliest, and of local the latest.
        new = [row[0] for row in rows if row[0] not in same][:: -1 if self._prefers_remote else 1]
        first = self._evidence.results.next_id()
        sql.execute(
            f"INSERT INTO results ({RESULT_COLUMNS}, format, pack, yields) "
            f"SELECT {RESULT_COLUMNS}, 2, ?, ? FROM incoming "
            f"ORDER BY rowid {'DESC' if self._prefers_remote else ''}",
            [self._pack, not self._prefers_remote],
        )
        sql.execute("DELETE FROM incoming")
        self._result_ids |= same | {theirs: own for own, theirs in enumerate(new, first)}

    def _add_chunk(self, theirs: str, fields: list[Any]) -> None:
        def renumbered(cells: list[Any]) -> list[Cell]:
            return [
                c._replace(result=c.result and self._result_ids[c.result])
                for c in map(Cell._make, cells)
            ]

        chunk = Chunk(*fields)
        body = compact(
            chunk._replace(
                executions=renumbered(chunk.executions),
                judgments={name: renumbered(cells) for name, cells in chunk.judgments.items()},
                parts={name: renumbered(cells) for name, cells in chunk.parts.items()},
            )
        )
        self._chunks[theirs] = digest_bytes(body.encode())
        self._sql.execute(
            "INSERT OR IGNORE INTO chunks VALUES (?, ?)", [self._chunks[theirs], body]
        )

    def _add_run(self, data: dict[str, Any]) -> None:
        """It is marked as a baseline, so that it is never taken for the user's own latest run."""
        run = Run.from_json(data)
        run = replace(
            run,
            chunks=tuple(self._chunks[digest] for digest in run.chunks),
            first_result=self._first_result,
            baseline_ref=f"git:{str(run.commit)[:12]}",
            baseline=None,
            prepared={},
            samples=Samples(),
        )
        values = [run.id, compact(run.variant), run.status, compact(run.to_json()), self._pack]
        self._runs += self._sql.execute(
            "INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", values
        ).rowcount
