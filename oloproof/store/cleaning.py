"""Dropping what no kept run needs."""

from collections.abc import Callable, Collection
from itertools import takewhile
from typing import NamedTuple

from oloproof.core.canonical import compact
from oloproof.store.evidence import Evidence


class Cleaned(NamedTuple):
    """What `clean` deleted."""

    runs: int
    results: int
    bytes_freed: int
    model_calls: int


def clean(
    evidence: Evidence, keep: int, labelled: Collection[str], spared: Callable[[str], bool]
) -> Cleaned:
    """Keep each suite's newest runs, with their baselines and experiments, and `labelled` runs.

    A suite whose config's name is `spared` loses no run. The caller holds the lock.
    """
    database = evidence.database
    size = _size(evidence)
    ids = evidence.runs.ids()
    newest, recent = _newest(evidence, keep, spared)
    experiments = evidence.experiments.newest_first()
    known = newest.union(labelled)
    for experiment in experiments:
        if newest.intersection(experiment.runs.values()):
            known.update(experiment.runs.values(), [experiment.baseline])
    known.update(filter(None, (evidence.runs.load(each).baseline for each in newest)))
    kept = [evidence.runs.load(each) for each in ids if each in known]
    chunks = {
        digest
        for run in kept
        for digest in (*run.chunks, *run.samples.chunks, *run.samples.baseline_chunks)
    }
    evidence.next_generation()
    blocks = {digest for run in kept for digest in (*run.blocks, *run.samples.blocks)}
    with database.transaction() as connection:
        connection.execute("CREATE TEMP TABLE needed (id INTEGER PRIMARY KEY)")
        connection.executemany(
            "INSERT OR IGNORE INTO needed VALUES (?)",
            [(result,) for run in kept for result in run.prepared.values()],
        )
        for chunk in map(evidence.chunk, chunks):
            connection.executemany(
                "INSERT OR IGNORE INTO needed VALUES (?)",
                [
                    (cell.result,)
                    for cells in chunk.columns
                    for cell in cells
                    if cell.result is not None
                ],
            )
        results = connection.execute(
            "DELETE FROM results WHERE id < ? AND id NOT IN needed", [recent]
        ).rowcount
        if results:  # What is dropped here can be pulled again, if it is ever needed.
            connection.execute("UPDATE packs SET is_held = 0")
        for statement in (
            "DROP TABLE needed",
            "DELETE FROM by_key",
            "DELETE FROM by_target",
            "UPDATE indexed SET up_to = 0",
        ):
            connection.execute(statement)
        for table, column, names in (
            ("runs", "id", [run.id for run in kept]),
            ("chunks", "digest", chunks),
            ("blocks", "digest", blocks),
        ):
            connection.execute(
                f"DELETE FROM {table} WHERE {column} NOT IN (SELECT value FROM json_each(?))",
                [compact([*names])],
            )
        connection.execute(
            "DELETE FROM identities WHERE digest NOT IN (SELECT identity FROM results)"
        )
        connection.execute(
            "DELETE FROM comparisons WHERE json_extract(body, '$.candidate') NOT IN "
            "(SELECT id FROM runs) OR json_extract(body, '$.baseline') NOT IN (SELECT id FROM runs)"
        )
        connection.executemany(
            "DELETE FROM experiments WHERE id = ?",
            [
                [each.id]
                for each in experiments
                if not {*each.runs.values(), each.baseline} <= known | each.runs.keys()
            ],
        )
    evidence.logs.prune()
    calls = evidence.calls.prune(recent)
    database.query("VACUUM")
    database.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return Cleaned(len(ids) - len(kept), results, max(0, size - _size(evidence)), calls)


def _newest(evidence: Evidence, keep: int, spared: Callable[[str], bool]) -> tuple[set[str], int]:
    """The ids of the runs to keep, and the id from which every result is kept.

    A killed run lists no chunks, but what it finished has been paid for.
    """
    suites: dict[str | None, list[str]] = {}
    for run_id, config in evidence.runs.suites():
        suites.setdefault(config, []).append(run_id)
    newest: set[str] = set()
    recent = evidence.results.next_id()
    for config, ids in suites.items():
        if config is not None and spared(config):
            newest.update(ids)
            resumable = [*takewhile(lambda run: not run.complete, map(evidence.runs.load, ids))]
        else:
            newest.update(ids[:keep])
            resumable = [*map(evidence.runs.load, ids[:keep])]
        recent = min([recent, *(run.first_result for run in resumable)])
    return newest, recent


def _size(evidence: Evidence) -> int:
    sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(evidence.database.query(sql)[0][0])
