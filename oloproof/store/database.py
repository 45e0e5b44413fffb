"""An SQLite file: its format, its transactions, and the one place its errors are translated."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from oloproof.errors import DamagedStoreError, OloproofError, StoreWriteError, UsageError

FORMAT = 1

_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE blocks (digest TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE chunks (digest TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE identities (digest TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE reads (
    trace TEXT, position INTEGER, body TEXT NOT NULL, PRIMARY KEY (trace, position)
) WITHOUT ROWID;
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    target TEXT NOT NULL,
    key TEXT NOT NULL,
    identity TEXT NOT NULL,
    parts TEXT NOT NULL,
    reusable INTEGER NOT NULL,
    trace TEXT,
    trace_length INTEGER,
    status TEXT NOT NULL,
    value,
    output_digest TEXT NOT NULL,
    artifacts_digest TEXT NOT NULL,
    latency_ms REAL,
    usage TEXT,
    payload TEXT NOT NULL
);
CREATE TABLE by_key (key TEXT, id INTEGER, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TABLE by_target (target TEXT, id INTEGER, PRIMARY KEY (target, id)) WITHOUT ROWID;
CREATE TABLE indexed (up_to INTEGER NOT NULL);
INSERT INTO indexed VALUES (0);
CREATE TABLE runs (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    variant TEXT NOT NULL,
    status TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE TABLE experiments (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body TEXT NOT NULL
);
CREATE TABLE comparisons (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body TEXT NOT NULL)
"""


class Layout(NamedTuple):
    format: int
    tables: str
    at_stake: str  # What starting again with an empty file costs.


EVIDENCE = Layout(FORMAT, _TABLES, "repeats every call")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_BATCH = 900


class Database:
    def __init__(self, path: Path, layout: Layout = EVIDENCE) -> None:
        self.path = path
        self._layout = layout
        self._holding = False
        try:
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
        except sqlite3.Error as error:
            raise self._translate(error) from None
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        try:
            if self._holding and not self._connection.in_transaction:
                self._connection.execute("BEGIN")
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._translate(error) from None

    def query_among(self, sql: str, values: Sequence[Any], *before: Any) -> Iterator[Any]:
        """Run `sql`, whose `IN ({})` takes `values`, a batch at a time."""
        for start in range(0, len(values), _BATCH):
            batch = values[start : start + _BATCH]
            yield from self.query(sql.format(",".join("?" * len(batch))), *before, *batch)

    @contextmanager
    def holding_reads(self) -> Iterator[None]:
        """For the one writer: queries share a read lock, which costs more than a look-up does."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
            self._connection.rollback()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self._connection.rollback()
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection
        except sqlite3.Error as error:
            raise self._translate(error) from None

    def checkpoint(self) -> None:
        """Move the log into the file. Safe on any thread; a failure only leaves that for later."""
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path, timeout=0)) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def decode(self, body: str) -> Any:
        try:
            return json.loads(body)
        except (ValueError, TypeError):
            raise self.damaged("a record is unreadable") from None

    def damaged(self, reason: str) -> DamagedStoreError:
        return DamagedStoreError(
            f"{self.path} is damaged ({reason}), and has been left as it is. Restore it from a "
            f"copy, or move it aside to start again, which {self._layout.at_stake}."
        )

    def close(self) -> None:
        self._connection.close()

    def _prepare(self) -> None:
        (version, objects), (newest, tables, _) = self._format(), self._layout
        if version > newest:
            raise UsageError(
                f"{self.path} has format {version}, and this oloproof reads up to {newest}. "
                "Upgrade oloproof; the file has not been changed."
            )
        if version == 0 and objects:
            raise self.damaged("it is some other program's database")
        if version == 0:
            self.query("PRAGMA page_size = 32768")
            self.query("PRAGMA journal_mode = WAL")
        self.query("PRAGMA synchronous = NORMAL")
        self.query("PRAGMA wal_autocheckpoint = 4000")
        if version == 0:
            with self.transaction() as connection:
                if self._format() == (0, 0):  # Another process may have been quicker.
                    for statement in tables.split(";"):
                        connection.execute(statement)
                    connection.executemany(
                        "INSERT INTO meta VALUES (?, ?)", [("id", token()), ("generation", token())]
                    )
                    connection.execute(f"PRAGMA user_version = {newest}")

    def _format(self) -> Any:
        sql = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        return self.query(sql)[0]

    def _translate(self, error: sqlite3.Error) -> OloproofError:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
            return self.damaged(str(error))
        return StoreWriteError(
            f"cannot write to {self.path}: {error}. What was stored before is kept. "
            "Free some space or mend the file's permissions, and run again."
        )


def token() -> str:
    """Random rather than counted, so that two copies of one store never agree by accident."""
    return os.urandom(8).hex()
