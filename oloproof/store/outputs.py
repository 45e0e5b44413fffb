"""Remembers which identity each prepare output holds, and how it looked when that was so."""

from collections.abc import Mapping
from typing import NamedTuple

from oloproof.core.canonical import compact
from oloproof.store.database import Database


class OutputRecord(NamedTuple):
    """The identity that an output holds, and the state of its files at that time."""

    identity: str  # Empty while its step is running, and for good if that was killed.
    state: str


class OutputRecords:
    """Stores the record of each prepare output."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, place: str) -> OutputRecord | None:
        sql = "SELECT identity, state FROM prepared WHERE place = ?"
        rows = self._database.query(sql, compact(place))
        return OutputRecord(*rows[0]) if rows else None

    def put(self, records: Mapping[str, OutputRecord | None]) -> None:
        """None forgets a place."""
        with self._database.transaction() as connection:
            for place, record in records.items():
                connection.execute("DELETE FROM prepared WHERE place = ?", [compact(place)])
                if record is not None:
                    row = [compact(place), *record]
                    connection.execute("INSERT INTO prepared VALUES (?, ?, ?)", row)
