"""Stored experiments."""

from oloproof.core.canonical import compact
from oloproof.core.experiments import Alert, Experiment, Weighting
from oloproof.store.database import Database


class Experiments:
    """Saves and lists experiments."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, experiment: Experiment) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO experiments (id, body) VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                [experiment.id, compact(experiment._asdict())],
            )

    def newest_first(self) -> list[Experiment]:
        rows = self._database.query("SELECT body FROM experiments ORDER BY position DESC")
        found = [Experiment(**self._database.decode(body)) for (body,) in rows]
        return [
            each._replace(
                weighting=Weighting(*each.weighting), alerts=tuple(map(Alert._make, each.alerts))
            )
            for each in found
        ]
