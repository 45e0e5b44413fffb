"""The evidence: blocks of cases, results, traces, and the chunks that tie them into runs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

from oloproof.core.canonical import compact, digest_bytes
from oloproof.core.records import Case, Cell, Chunk, Parts, Payload
from oloproof.store.calls import Calls
from oloproof.store.comparisons import Comparisons
from oloproof.store.database import Database, token
from oloproof.store.experiments import Experiments
from oloproof.store.logs import Logs
from oloproof.store.outputs import OutputRecords
from oloproof.store.results import Results
from oloproof.store.runs import Runs


class Evidence:
    """All that is stored in evidence.db."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self.calls = Calls(self.database)
        self.results = Results(self.database, self.calls)
        self.logs = Logs(self.database)
        self.outputs = OutputRecords(self.database)
        self.runs = Runs(self.database)
        self.experiments = Experiments(self.database)
        self.comparisons = Comparisons(self.database)

    def close(self) -> None:
        self.database.close()

    def epoch(self) -> list[str]:
        """The store's id and generation. A memo of what the store holds is keyed by these."""
        return [value for (value,) in self.database.query("SELECT value FROM meta ORDER BY name")]

    def next_generation(self) -> None:
        with self.database.transaction() as connection:
            connection.execute("UPDATE meta SET value = ? WHERE name = 'generation'", [token()])

    def add_block(self, encoded_cases: Iterable[str]) -> str:
        return self._add("blocks", f"[{','.join(encoded_cases)}]")

    def block(self, digest: str) -> list[Case]:
        return [*starmap(Case, self._get("blocks", digest))]

    def cases(self, blocks: Iterable[str]) -> Iterator[Case]:
        return (case for digest in blocks for case in self.block(digest))

    def add_chunk(self, chunk: Chunk) -> str:
        """Store a chunk.

        Its results are committed first, so that no chunk names one that was lost.
        """
        self.results.commit()
        fields = 6 if chunk.parts else 5 if chunk.samples or chunk.models else 3
        return self._add("chunks", compact(chunk[:fields]))

    def chunk(self, digest: str) -> Chunk:
        raw = Chunk(*self._get("chunks", digest))
        return raw._replace(
            executions=[*map(Cell._make, raw.executions)],
            judgments={name: [*map(Cell._make, cells)] for name, cells in raw.judgments.items()},
            parts={name: [*map(Cell._make, cells)] for name, cells in raw.parts.items()},
        )

    def payload(self, result_id: int) -> Payload:
        return self.results.payload(result_id)

    def add_identity(self, parts: Parts) -> str:
        return self._add("identities", compact(dict(sorted(parts.items()))))

    def identity(self, digest: str) -> Parts:
        return dict(self._get("identities", digest))

    def existing(self, table: str, digests: Sequence[str]) -> Collection[str]:
        sql = f"SELECT digest FROM {table} WHERE digest IN ({{}})"
        return {digest for (digest,) in self.database.query_among(sql, digests)}

    def _add(self, table: str, body: str) -> str:
        digest = digest_bytes(body.encode())
        if not self.existing(table, [digest]):
            with self.database.transaction() as connection:
                connection.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", [digest, body])
        return digest

    def _get(self, table: str, digest: str) -> Any:
        rows = self.database.query(f"SELECT body FROM {table} WHERE digest = ?", digest)
        if not rows or digest_bytes(str(rows[0][0]).encode()) != digest:
            raise self.database.damaged(f"one of its {table} is lost or altered")
        return self.database.decode(rows[0][0])
