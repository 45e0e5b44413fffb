"""Stored comparisons. Each only names its two runs: the figures are worked out again from those."""

from typing import NamedTuple

from oloproof.core.canonical import compact
from oloproof.store.database import Database


class StoredComparison(NamedTuple):
    """The record of a comparison between two runs."""

    id: str
    candidate: str
    baseline: str
    created_at: str  # Its candidate's start, if one `run --baseline` made and decided both.
    policy: str | None  # From the config's folder.
    release_action: str | None  # After `run --baseline`, that of the whole gate.
    blocked: bool | None = None  # Whether a rule that compares blocked. None in older stores.

    @property
    def has_blocked(self) -> bool:
        return self.release_action == "BLOCK" if self.blocked is None else self.blocked


class Comparisons:
    """Saves and lists comparisons."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, comparison: StoredComparison) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO comparisons (id, body) VALUES (?, ?)",
                [comparison.id, compact(comparison._asdict())],
            )

    def newest_first(self) -> list[StoredComparison]:
        rows = self._database.query("SELECT body FROM comparisons ORDER BY position DESC")
        return [StoredComparison(**self._database.decode(body)) for (body,) in rows]
