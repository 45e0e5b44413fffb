"""Results by key. They are buffered as they arrive, and committed in groups.

A commit only appends. Keys are random, so keeping an index current would rewrite a page for every
result; instead `index` catches up in one sorted pass, when a later plan first needs it.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from oloproof.core.canonical import compact, quoted
from oloproof.core.records import (
    NO_PAYLOAD,
    NOTHING_SEEN,
    Observed,
    Payload,
    Prefix,
    Read,
    Result,
    Status,
    Usage,
)
from oloproof.store.calls import Calls
from oloproof.store.database import Database

_BUFFER_BYTES = 2_000_000
_MOST_CACHE_KB = 250_000
_COLUMNS = (
    "id, trace, trace_length, status, value, output_digest, artifacts_digest, latency_ms, usage, "
    "format, observed"
)
_FIND = (
    f"SELECT key, {_COLUMNS} FROM by_key JOIN results USING (key, id) WHERE reusable AND key "
    f"IN ({{}}) ORDER BY yields, iif(yields, id, -id)"
)

# sqlite3 binds None, bools and enums several times slower than plain text and numbers.
_INSERT = """
    INSERT INTO results VALUES (
        ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, nullif(?, ''), ?, ?, nullif(?, -1), nullif(?, ''), ?,
        2, nullif(?, ''), NULL, 0
    )
"""
_OK = Status.OK.value
_EMPTY_BODY = "[]"

# SQLite has no booleans, and a verdict must not come back as the score 1.
_STORED = {True: "pass", False: "fail", None: ""}
_LOADED = {"pass": True, "fail": False}


class TargetKey(NamedTuple):
    """Which target a result was built for, and from what."""

    target: str  # As JSON text: an id may hold what SQLite's text cannot.
    key: str
    identity: str
    parts: str


class Stamp(NamedTuple):
    """A result of format 1, as it is to be stored from now on."""

    origin: TargetKey
    result: Result
    payload: Payload | None  # None if it stays as it is.


class Previous(NamedTuple):
    """A target's last build."""

    key: str
    identity: str
    parts: str
    prefix: Prefix | None
    status: str
    reusable: bool
    is_provisional: bool


class Results:
    """Stores and finds results.

    Only the holder of the build lock adds results, so it can number them itself.
    """

    def __init__(self, database: Database, calls: Calls) -> None:
        self._database = database
        self._calls = calls
        self._next_id = 0
        self.empty = True  # Nothing can be found.
        self._rows: dict[int, tuple[Any, ...]] = {}
        self._by_key: dict[str, Result] = {}
        self._reads: list[tuple[str, int, str]] = []
        self._retired: list[int] = []
        self._bytes = 0
        self.full = False
        self._newest = (0, NO_PAYLOAD)

    def next_id(self) -> int:
        if not self._rows:
            self._next_id = self._database.query("SELECT max(id) FROM results")[0][0] or 0
        return self._next_id + 1

    def add(
        self, origin: TargetKey, result: Result, payload: Payload, shared: bool, reusable: bool
    ) -> None:
        """Buffer a result.

        `result.id` must be `next_id()`. If `shared`, this build may meet the same key again.
        """
        result_id, status, prefix, value, output, artifacts, latency_ms, usage, _, observed = result
        body = _EMPTY_BODY if payload is NO_PAYLOAD else _encoded(payload)
        self._next_id = result_id
        self._rows[result_id] = (
            result_id,
            *origin,
            1 if reusable else 0,
            *(prefix or ("", 0)),
            _OK if status == _OK else str(status),
            _STORED[value] if value is None or type(value) is bool else value,
            output,
            artifacts,
            -1 if latency_ms is None else latency_ms,
            compact(usage) if usage else "",
            body,
            _EMPTY_BODY if observed is NOTHING_SEEN else compact(observed) if observed else "",
        )
        self._bytes += len(body)
        self.full = self._bytes > _BUFFER_BYTES
        if result.output_digest:
            self._newest = (result.id, payload)
        if reusable and shared:
            self._by_key[origin.key], self.empty = result, False

    def add_reads(self, trace: str, position: int, reads: list[Read]) -> None:
        self._reads.append((trace, position, compact(reads)))

    def retire(self, ids: Iterable[int]) -> None:
        """Never reuse these results, from the next commit on."""
        self._retired += ids

    def retire_since(self, first: int, identity: str) -> None:
        """Never reuse one step's results from the id `first` on."""
        self.commit()
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE results SET reusable = 0 WHERE id >= ? AND identity = ?", [first, identity]
            )

    def has_format_1(self) -> bool:
        sql = "SELECT 1 FROM results WHERE format = 1 AND reusable LIMIT 1"
        return bool(self._database.query(sql))

    def stamp(self, stamps: Sequence[Stamp]) -> None:
        """Move results of format 1 to their new keys. The index must be up to date."""
        if not stamps:
            return
        with self._database.transaction() as connection:
            for (_, key, identity, parts), result, payload in stamps:
                connection.execute(
                    "UPDATE results SET format = 2, key = ?, identity = ?, parts = ?, trace = ?, "
                    "trace_length = ?, output_digest = ?, artifacts_digest = ?, "
                    "payload = coalesce(?, payload) WHERE id = ? AND format = 1",
                    [
                        *(key, identity, parts),
                        *(result.prefix or (None, 0)),
                        *(result.output_digest, result.artifacts_digest),
                        *(payload and compact(payload), result.id),
                    ],
                )
                connection.execute("INSERT OR IGNORE INTO by_key VALUES (?, ?)", [key, result.id])

    def distrust_uncommitted(self) -> None:
        self._rows = {number: (*row[:5], 0, *row[6:]) for number, row in self._rows.items()}
        self._by_key.clear()

    def commit(self) -> None:
        self._calls.commit()  # First, so that no result names a call that was lost.
        if not (self._rows or self._reads or self._retired):
            return
        with self._database.transaction() as connection:
            connection.executemany("INSERT INTO reads VALUES (?, ?, ?)", self._reads)
            connection.executemany(_INSERT, self._rows.values())
            connection.executemany(
                "UPDATE results SET reusable = 0 WHERE id = ?", [[n] for n in self._retired]
            )
        for buffer in (self._rows, self._reads, self._retired):
            buffer.clear()
        self._bytes = 0
        self.full = False

    def index(self) -> None:
        """Make all that is stored findable. A plan calls this before its first look-up."""
        self._by_key.clear()
        sql = "SELECT up_to, (SELECT max(id) FROM results) FROM indexed"
        [(indexed, newest)] = self._database.query(sql)
        self.empty = newest is None
        # Keys are random, so once their index outgrows the page cache each look-up reads a page.
        kilobytes = min(max(2000, (newest or 0) // 16), _MOST_CACHE_KB)
        self._database.query(f"PRAGMA cache_size = -{kilobytes}")
        if (newest or 0) > indexed:
            with self._database.transaction() as connection:
                for column in ("key", "target"):
                    connection.execute(
                        f"INSERT INTO by_{column} SELECT {column}, id FROM results "
                        f"WHERE id > (SELECT up_to FROM indexed) ORDER BY {column}"
                    )
                connection.execute("UPDATE indexed SET up_to = (SELECT max(id) FROM results)")

    def find(self, keys: Sequence[str]) -> dict[str, list[Result]]:
        """The reusable results for each key: the local ones, newest first, and then pulled ones."""
        found = {key: [self._by_key[key]] for key in keys if key in self._by_key}
        for key, *row in self._database.query_among(_FIND, keys):
            found.setdefault(key, []).append(self._result(*row))
        return found

    def get(self, result_id: int) -> Result:
        """A result that has been committed."""
        rows = self._database.query(f"SELECT {_COLUMNS} FROM results WHERE id = ?", result_id)
        if not rows:
            raise self._database.damaged("a result is lost")
        return self._result(*rows[0])

    def payload(self, result_id: int) -> Payload:
        if result_id == self._newest[0]:  # A check asks for it the moment that it is added.
            return self._newest[1]
        if result_id in self._rows:
            return Payload(*self._database.decode(self._rows[result_id][-2]))
        rows = self._database.query("SELECT payload FROM results WHERE id = ?", result_id)
        if not rows:
            raise self._database.damaged("a result is lost")
        return Payload(*self._database.decode(rows[0][0]))

    def observed(self, result_id: int) -> Observed | None:
        """The model calls that were seen for a result that has been committed."""
        rows = self._database.query("SELECT observed FROM results WHERE id = ?", result_id)
        return self._observed(rows[0][0] if rows else None)

    def previous(
        self, targets: Sequence[str], identities: Collection[str], traces: Collection[str]
    ) -> dict[str, Previous]:
        """Each target's last build: the newest with these identities and traces, if it has one."""
        # SQLite takes the other columns from the row that has the max().
        sql = """
            SELECT target, key, identity, parts, trace, trace_length, status, reusable,
            CASE WHEN NOT reusable THEN observed END, max(
                id
                + ((identity IN (SELECT value FROM json_each(?))) << 50)
                + ((coalesce(trace, '') IN (SELECT value FROM json_each(?))) << 49)
            ) FROM by_target JOIN results USING (target, id) WHERE target IN ({}) GROUP BY target
        """
        rows = self._database.query_among(sql, targets, compact([*identities]), compact([*traces]))
        return {
            target: Previous(
                key,
                identity,
                parts,
                Prefix(trace, length) if trace else None,
                status,
                bool(reusable),
                (self._observed(observed) or NOTHING_SEEN).is_provisional,
            )
            for target, key, identity, parts, trace, length, status, reusable, observed, _ in rows
        }

    def _result(self, *row: Any) -> Result:
        result_id, trace, length, status, value, output, artifacts, latency_ms, usage = row[:-2]
        return Result(
            result_id,
            status,
            Prefix(trace, length) if trace else None,
            _LOADED.get(value, value),
            output,
            artifacts,
            latency_ms,
            tuple(Usage(*call) for call in self._database.decode(usage)) if usage else (),
            row[-2],
            self._observed(row[-1]),
        )

    def _observed(self, stored: str | None) -> Observed | None:
        if stored is None or stored == _EMPTY_BODY:
            return NOTHING_SEEN if stored else None
        return Observed(*self._database.decode(stored))


def _encoded(payload: Payload) -> str:
    """Most payloads have an output and little else, and the fields at the end have defaults."""
    if any(payload[2:]):
        return compact(payload)
    output, artifacts = payload[:2]
    return (
        f"[{quoted(output)},null]"
        if type(output) is str and artifacts is None
        else compact(payload[:2])
    )
