"""Read logs, and what is assumed beside them about the reads that could not be seen."""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oloproof.core.canonical import canonical, compact, digest_bytes
from oloproof.core.records import Read
from oloproof.store.database import Database

Listing = dict[str, str]
"""A digest for each of many names, such as every file in the repository."""


class Assumed(NamedTuple):
    """A read that oloproof assumes. It binds every result whose prefix goes past `position`."""

    position: int
    read: Read


class Logs:
    """Stores and reads the read logs."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def reads(self, trace: str) -> list[Read]:
        sql = "SELECT body FROM reads WHERE trace = ? ORDER BY position"
        rows = self._database.query(sql, trace)
        return [Read(*read) for (body,) in rows for read in self._database.decode(body)]

    def assumed(self, trace: str) -> list[Assumed]:
        sql = "SELECT position, kind, name, digest FROM assumed WHERE trace = ? ORDER BY rowid"
        return [
            Assumed(position, Read(kind, self._database.decode(name), digest))
            for position, kind, name, digest in self._database.query(sql, trace)
        ]

    def prefix(self, trace: str, length: int) -> list[Read]:
        """All that a result with this prefix rests on, seen or assumed."""
        assumed = [read for position, read in self.assumed(trace) if position < length]
        return self.reads(trace)[:length] + assumed

    def assume(self, trace: str, entries: Iterable[Assumed]) -> None:
        """Written at once, so that no result is ever stored before what it rests on."""
        with self._database.transaction() as connection:
            connection.executemany(_ASSUME, _assumed_rows(trace, entries))

    def withdraw(self, traces: Iterable[str], kind: str) -> None:
        """Drop the assumptions of one kind from these logs."""
        with self._database.transaction() as connection:
            connection.executemany(
                "DELETE FROM assumed WHERE trace = ? AND kind = ?", [(t, kind) for t in traces]
            )

    def replace(self, trace: str, reads: Sequence[Read], entries: Iterable[Assumed]) -> None:
        with self._database.transaction() as connection:
            for table in ("reads", "assumed"):
                connection.execute(f"DELETE FROM {table} WHERE trace = ?", [trace])
            connection.execute("INSERT INTO reads VALUES (?, 0, ?)", [trace, compact(reads)])
            connection.executemany(_ASSUME, _assumed_rows(trace, entries))

    def add_listing(self, listing: Listing) -> str:
        text = canonical(listing).encode()
        digest = digest_bytes(text)
        if not self._database.query("SELECT 1 FROM listings WHERE digest = ?", digest):
            with self._database.transaction() as connection:
                connection.execute(
                    "INSERT OR IGNORE INTO listings VALUES (?, ?)", [digest, zlib.compress(text, 1)]
                )
        return digest

    def listing(self, digest: str) -> Listing:
        rows = self._database.query("SELECT body FROM listings WHERE digest = ?", digest)
        try:
            return dict(self._database.decode(zlib.decompress(rows[0][0]).decode()))
        except (IndexError, TypeError, ValueError, zlib.error):
            raise self._database.damaged("a list of files is lost or altered") from None

    def add_rewrites(self, rewrites: Iterable[tuple[str, str, str]]) -> None:
        """Each is what a build rewrote, with its digests before and after. "" names a listing."""
        with self._database.transaction() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO rewrites VALUES (?, ?, ?)",
                [(compact(name), before, after) for name, before, after in rewrites],
            )

    def successors(self, name: str, digest: str) -> list[str]:
        """`digest`, and then each digest that builds have turned it into, in order."""
        sql = "SELECT before, after FROM rewrites WHERE name = ?"
        following, chain = dict(self._database.query(sql, compact(name))), [digest]
        while chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        return chain

    def add_output(self, name: str) -> None:
        """Remember a file that one of oloproof's commands wrote, which is then no input."""
        with self._database.transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO outputs VALUES (?)", [compact(name)])

    def outputs(self) -> set[str]:
        rows = self._database.query("SELECT name FROM outputs")
        return {self._database.decode(name) for (name,) in rows}

    def prune(self) -> None:
        """Drop what no stored result rests on."""
        unused = "trace NOT IN (SELECT trace FROM results WHERE trace NOTNULL)"
        with self._database.transaction() as connection:
            for table in ("reads", "assumed"):
                connection.execute(f"DELETE FROM {table} WHERE {unused}")
        sql = "SELECT digest FROM listings WHERE digest IN (SELECT digest FROM assumed)"
        chains = [self.successors("", digest) for (digest,) in self._database.query(sql)]
        # Only the two ends of a chain are ever compared with the repository.
        ends = compact([digest for chain in chains for digest in (chain[0], chain[-1])])
        links = compact([digest for chain in chains for digest in chain])
        among = "NOT IN (SELECT value FROM json_each(?))"
        with self._database.transaction() as connection:
            connection.execute(f"DELETE FROM listings WHERE digest {among}", [ends])
            connection.execute(
                f"DELETE FROM rewrites WHERE name = ? AND before {among}", [compact(""), links]
            )


_ASSUME = "INSERT INTO assumed VALUES (?, ?, ?, ?, ?)"


def _assumed_rows(trace: str, entries: Iterable[Assumed]) -> list[tuple[str, int, str, str, str]]:
    """Names are stored as JSON, since a file's name may hold what SQLite's text cannot."""
    return [(trace, at, kind, compact(name), digest) for at, (kind, name, digest) in entries]
