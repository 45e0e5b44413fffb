"""What `serve` keeps. It has a file of its own, so that it and a build never wait on each other."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from oloproof.core.canonical import compact
from oloproof.core.live import Constraints, LiveExperiment
from oloproof.store.database import Database, Layout

FORMAT = 1
_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE experiments (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body TEXT NOT NULL, tally TEXT NOT NULL
);
CREATE TABLE users (experiment TEXT, digest TEXT, PRIMARY KEY (experiment, digest)) WITHOUT ROWID;
CREATE TABLE audit (position INTEGER PRIMARY KEY, source TEXT UNIQUE, body TEXT NOT NULL);
CREATE TABLE alerts (position INTEGER PRIMARY KEY, source TEXT UNIQUE, body TEXT NOT NULL)
"""
_LAYOUT = Layout(FORMAT, _TABLES, "ends every live experiment and empties the audit log")
Log = Literal["audit", "alerts"]


class LiveStore:
    """Reads and writes live.db.

    Changes wait here until `commit` writes them all or none. If it fails, they go on waiting.
    """

    def __init__(self, path: Path) -> None:
        self._database = Database(path, _LAYOUT)
        self._database.query("PRAGMA cache_size = -512")
        self._waiting: list[tuple[str, list[Any]]] = []
        self._experiments: dict[str, tuple[str, str, str]] = {}
        self._users: set[tuple[str, str]] = set()

    def close(self) -> None:
        self._database.close()

    def experiments(self) -> Iterator[tuple[LiveExperiment, Any]]:
        """Oldest first, each with its tally."""
        decode = self._database.decode
        for body, tally in self._database.query(
            "SELECT body, tally FROM experiments ORDER BY position"
        ):
            yield LiveExperiment.from_json(decode(body)), decode(tally)

    def put(self, experiment: LiveExperiment, tally: Any) -> None:
        row = (experiment.id, compact(experiment._asdict()), compact(tally))
        self._experiments[experiment.id] = row

    def constraints(self) -> Constraints:
        return Constraints(**self._setting("constraints") or {})

    def put_constraints(self, constraints: Constraints) -> None:
        self._set("constraints", constraints._asdict())

    def is_new(self, experiment: str, user: str) -> bool:
        """True the first time that it is asked about this digest."""
        sql = "SELECT 1 FROM users WHERE experiment = ? AND digest = ?"
        if (experiment, user) in self._users or self._database.query(sql, experiment, user):
            return False
        self._users.add((experiment, user))
        return True

    def forget_users(self, experiment: str) -> None:
        self._waiting.append(("DELETE FROM users WHERE experiment = ?", [experiment]))

    def append(self, log: Log, entry: dict[str, Any], source: str | None = None) -> None:
        """A second entry from one `source` is left out."""
        sql = f"INSERT OR IGNORE INTO {log} (source, body) VALUES (?, ?)"
        self._waiting.append((sql, [source, compact(entry)]))

    def sources(self, log: Log) -> set[str]:
        return {source for (source,) in self._database.query(f"SELECT source FROM {log}")}

    def entries(self, log: Log, before: int | None, limit: int) -> list[dict[str, Any]]:
        """Newest first."""
        sql = f"SELECT position, body FROM {log} WHERE position < ? ORDER BY position DESC LIMIT ?"
        rows = self._database.query(sql, 2**62 if before is None else before, limit)
        return [{"id": position} | self._database.decode(body) for position, body in rows]

    def rollback_times(self) -> dict[str, str]:
        """By experiment. One that had been completed keeps that as the time at which it ended."""
        sql = "SELECT body FROM audit WHERE json_extract(body, '$.action') = 'experiment.rollback'"
        entries = (self._database.decode(body) for (body,) in self._database.query(sql))
        return {entry["experiment_id"]: entry["at"] for entry in entries}

    def read_up_to(self, user: str) -> int:
        """The newest alert that this user has read."""
        return int(self._setting(f"read by {user}") or 0)

    def unread(self, user: str) -> int:
        sql = "SELECT count(*) FROM alerts WHERE position > ?"
        return int(self._database.query(sql, self.read_up_to(user))[0][0])

    def mark_read(self, user: str, up_to: int) -> None:
        self._set(f"read by {user}", up_to)

    def commit(self, *, durably: bool = False) -> None:
        """Any commit survives the death of the process. A durable one survives a power cut too."""
        if not (self._waiting or self._experiments or self._users):
            return
        self._database.query(f"PRAGMA synchronous = {'FULL' if durably else 'NORMAL'}")
        with self._database.transaction() as connection:
            connection.executemany(
                "INSERT INTO experiments (id, body, tally) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET body = excluded.body, tally = excluded.tally",
                self._experiments.values(),
            )
            connection.executemany("INSERT INTO users VALUES (?, ?)", self._users)
            for sql, values in self._waiting:
                connection.execute(sql, values)
        for buffer in (self._waiting, self._experiments, self._users):
            buffer.clear()

    def _setting(self, name: str) -> Any:
        rows = self._database.query("SELECT value FROM meta WHERE name = ?", name)
        return self._database.decode(rows[0][0]) if rows else None

    def _set(self, name: str, value: Any) -> None:
        self._waiting.append(("INSERT OR REPLACE INTO meta VALUES (?, ?)", [name, compact(value)]))
