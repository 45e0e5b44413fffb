"""An SQLite file: its format, its transactions, and the one place its errors are translated."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from oloproof.errors import DamagedStoreError, OloproofError, StoreWriteError, UsageError

FORMAT = 4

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

# Format 2 adds what is assumed of opaque steps, and the state of prepare steps' outputs. Older
# results and logs are marked, and each is brought up to date when it is first reused.
_TO_FORMAT_2 = """
ALTER TABLE results ADD COLUMN format INTEGER NOT NULL DEFAULT 1;
CREATE INDEX of_format_1 ON results (id) WHERE format = 1 AND reusable;
CREATE TABLE assumed (
    trace TEXT NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL
);
CREATE INDEX assumed_by_trace ON assumed (trace);
INSERT INTO assumed SELECT DISTINCT trace, 0, 'format 1', '""', '' FROM reads;
CREATE TABLE listings (digest TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE rewrites (name TEXT, before TEXT, after TEXT NOT NULL, PRIMARY KEY (name, before));
CREATE TABLE outputs (name TEXT PRIMARY KEY);
CREATE TABLE prepared (place TEXT PRIMARY KEY, identity TEXT NOT NULL, state TEXT NOT NULL)
"""

# Format 3 adds model calls. An older result stays as it is, with no observation.
_TO_FORMAT_3 = """
ALTER TABLE results ADD COLUMN observed TEXT;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, key TEXT, place TEXT, next_result INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX calls_by_key ON calls (key) WHERE key NOTNULL;
CREATE INDEX calls_by_place ON calls (place) WHERE place NOTNULL;
CREATE TABLE call_parts (digest TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE calls_at_import (trace TEXT PRIMARY KEY, calls TEXT NOT NULL)
"""

# Format 4 adds the team's cache. `pack` names the one that a row was pushed in or pulled from, and
# a result that `yields` was pulled, and is used only where no local one is fresh.
_TO_FORMAT_4 = """
ALTER TABLE results ADD COLUMN pack INTEGER;
ALTER TABLE results ADD COLUMN yields INTEGER NOT NULL DEFAULT 0;
ALTER TABLE calls ADD COLUMN pack INTEGER;
ALTER TABLE runs ADD COLUMN pack INTEGER;
CREATE TABLE packs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    shared_at REAL NOT NULL,
    is_held INTEGER NOT NULL
)
"""


class Layout(NamedTuple):
    """The tables of one kind of database, and its migrations."""

    format: int
    tables: str  # As format 1 had them.
    at_stake: str  # What starting again with an empty file costs.
    migrations: tuple[str, ...] = ()  # The first leads to format 2, and so on.


EVIDENCE = Layout(FORMAT, _TABLES, "repeats every call", (_TO_FORMAT_2, _TO_FORMAT_3, _TO_FORMAT_4))
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_BATCH = 900


class Database:
    """A connection to one SQLite file, which is migrated as it is opened."""

    def __init__(self, path: Path, layout: Layout = EVIDENCE) -> None:
        self.path = path
        self._layout = layout
        self._holding = False
        # Before 3.51.3, SQLite can corrupt a file if one connection checkpoints as another commits.
        self._writing = threading.RLock()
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
            with self._writing, self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection
        except sqlite3.Error as error:
            raise self._translate(error) from None

    def checkpoint(self) -> None:
        """Move the log into the file. Safe on any thread; a failure only leaves that for later."""
        with (
            self._writing,
            suppress(sqlite3.Error),
            closing(sqlite3.connect(self.path, timeout=0)) as connection,
        ):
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
        (version, objects), newest = self._format(), self._layout.format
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
        if version < newest:
            self._migrate()

    def _migrate(self) -> None:
        """Make the tables or bring them up to date, in one transaction."""
        scripts = (self._layout.tables, *self._layout.migrations)
        with self.transaction() as connection:
            version = self._format()[0]  # Another process may have been quicker.
            for number, script in enumerate(scripts[version:], version + 1):
                for statement in script.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {number}")
            if version == 0:
                connection.executemany(
                    "INSERT INTO meta VALUES (?, ?)", [("id", token()), ("generation", token())]
                )

    def _format(self) -> Any:
        sql = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        return self.query(sql)[0]

    def _translate(self, error: sqlite3.Error) -> OloproofError:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
            return self.damaged(str(error))
        return StoreWriteError(
            f"cannot write to {self.path}: {error}. What was stored before is kept. "
            "Free some space or fix the file's permissions, and run again."
        )


def token() -> str:
    """A random id, so that two copies of one store never agree by accident."""
    return os.urandom(8).hex()
