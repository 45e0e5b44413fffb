"""Results by key. They are buffered as they arrive, and committed in groups."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from oloproof.core.canonical import compact
from oloproof.core.records import Parts, Payload, Prefix, Read, Result, Status, Usage
from oloproof.store.database import Database

_BUFFER_BYTES = 2_000_000
_COLUMNS = (
    "id, trace, trace_length, status, value, output_digest, artifacts_digest, latency_ms, usage"
)

# SQLite has no booleans, and a verdict must not come back as the score 1.
_STORED = {True: "pass", False: "fail"}
_LOADED = {"pass": True, "fail": False}


class Origin(NamedTuple):
    """Which target a result was built for, and from what."""

    target: str  # As JSON text: an id may hold what SQLite's text cannot.
    key: str
    identity: str
    parts: str


class Previous(NamedTuple):
    """A target's last build."""

    key: str
    identity: str
    parts: Parts
    prefix: Prefix | None
    status: str
    reusable: bool


class Results:
    """Only the holder of the build lock adds results, so it can number them itself."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._next_id = 0
        self._rows: dict[int, list[Any]] = {}
        self._by_key: dict[str, Result] = {}
        self._reads: list[tuple[str, int, str]] = []
        self._retired: list[tuple[str, int]] = []
        self._bytes = 0

    def next_id(self) -> int:
        if not self._rows:
            self._next_id = self._database.query("SELECT max(id) FROM results")[0][0] or 0
        return self._next_id + 1

    @property
    def full(self) -> bool:
        return self._bytes > _BUFFER_BYTES

    def add(self, origin: Origin, result: Result, payload: Payload) -> None:
        """`result.id` must be `next_id()`."""
        reusable = result.status == Status.OK
        body = compact(payload)
        self._next_id = result.id
        self._rows[result.id] = [
            result.id,
            origin.target,
            origin.key,
            reusable,
            origin.identity,
            *(result.prefix or (None, None)),
            result.status,
            _STORED[result.value] if isinstance(result.value, bool) else result.value,
            result.output_digest,
            result.artifacts_digest,
            result.latency_ms,
            compact(result.usage) if result.usage else None,
            origin.parts,
            body,
        ]
        self._bytes += len(body)
        if reusable:
            self._by_key[origin.key] = result

    def add_reads(self, trace: str, position: int, reads: list[Read]) -> None:
        self._reads.append((trace, position, compact(reads)))

    def retire(self, key: str, before: int) -> None:
        """Never again reuse the results with this key that are older than `before`."""
        self._retired.append((key, before))

    def distrust_uncommitted(self) -> None:
        for row in self._rows.values():
            row[3] = False
        self._by_key.clear()

    def commit(self) -> None:
        if not self._rows and not self._reads:
            return
        with self._database.transaction() as connection:
            connection.executemany("INSERT INTO reads VALUES (?, ?, ?)", self._reads)
            connection.executemany(
                "UPDATE results SET reusable = 0 WHERE key = ? AND reusable AND id < ?",
                self._retired,
            )
            connection.executemany(
                f"INSERT INTO results VALUES ({','.join('?' * 15)})", self._rows.values()
            )
        for buffer in (self._rows, self._by_key, self._reads, self._retired):
            buffer.clear()
        self._bytes = 0

    def find(self, keys: Sequence[str]) -> dict[str, list[Result]]:
        """The reusable results for each key, newest first."""
        found = {key: [self._by_key[key]] for key in keys if key in self._by_key}
        sql = f"SELECT key, {_COLUMNS} FROM results WHERE reusable AND key IN ({{}})"
        for key, *row in self._database.query_among(sql, keys):
            found.setdefault(key, []).append(self._result(*row))
        for results in found.values():
            results.sort(reverse=True)
        return found

    def payload(self, result_id: int) -> Payload:
        if result_id in self._rows:
            return Payload(*self._database.decode(self._rows[result_id][-1]))
        rows = self._database.query("SELECT payload FROM results WHERE id = ?", result_id)
        if not rows:
            raise self._database.damaged("a result is lost")
        return Payload(*self._database.decode(rows[0][0]))

    def previous(
        self, targets: Sequence[str], identities: Collection[str], traces: Collection[str]
    ) -> dict[str, Previous]:
        """Each target's last build: the newest with these identities and traces, if it has one."""
        # SQLite takes the other columns from the row that has the max().
        sql = """
            SELECT target, key, identity, parts, trace, trace_length, status, reusable, max(
                id
                + ((identity IN (SELECT value FROM json_each(?))) << 50)
                + ((coalesce(trace, '') IN (SELECT value FROM json_each(?))) << 49)
            ) FROM results WHERE target IN ({}) GROUP BY target
        """
        rows = self._database.query_among(sql, targets, compact([*identities]), compact([*traces]))
        return {
            target: Previous(
                key,
                identity,
                self._database.decode(parts),
                Prefix(trace, length) if trace else None,
                status,
                bool(reusable),
            )
            for target, key, identity, parts, trace, length, status, reusable, _ in rows
        }

    def _result(self, *row: Any) -> Result:
        result_id, trace, length, status, value, output, artifacts, latency_ms, usage = row
        return Result(
            result_id,
            status,
            Prefix(trace, length) if trace else None,
            _LOADED.get(value, value),
            output,
            artifacts,
            latency_ms,
            tuple(Usage(*call) for call in self._database.decode(usage)) if usage else (),
        )
