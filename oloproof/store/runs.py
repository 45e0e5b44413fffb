"""Stored runs, and the names that users call them by."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from oloproof.core.canonical import compact
from oloproof.core.runs import Run, RunStatus
from oloproof.errors import UsageError
from oloproof.store.database import Database


class Runs:
    """Saves and finds runs."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, run: Run) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO runs (id, variant, status, body) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body",
                [run.id, compact(run.variant), run.status, compact(run.to_json())],
            )

    def ids(self, config: str | None = None) -> list[str]:
        """The ids of one suite's runs, or with no `config` of all runs, newest first."""
        if config is not None:
            return [run_id for run_id, suite in self.suites() if suite in (config, None)]
        rows = self._database.query("SELECT id FROM runs ORDER BY position DESC")
        return [run_id for (run_id,) in rows]

    def suites(self) -> list[tuple[str, str | None]]:
        """Each run's id and its config's name, newest first. A damaged run's name is None."""
        rows = self._database.query(
            "SELECT id, CASE WHEN json_valid(body) THEN json_extract(body, '$.config') END "
            "FROM runs ORDER BY position DESC"
        )
        return [(run_id, config) for run_id, config in rows]

    def newest_first(self, config: str | None = None) -> Iterator[Run]:
        return map(self.load, self.ids(config))

    def of_variant(self, variant: str | None) -> Iterator[Run]:
        """Newest first."""
        sql = "SELECT id FROM runs WHERE variant = ? ORDER BY position DESC"
        return (self.load(run_id) for (run_id,) in self._database.query(sql, compact(variant)))

    def load(self, run_id: str) -> Run:
        rows = self._database.query("SELECT body FROM runs WHERE id = ?", run_id)
        if not rows:
            raise UsageError(f"{run_id} is no longer stored. `oloproof runs` lists those that are.")
        try:
            return Run.from_json(self._database.decode(rows[0][0]))
        except (KeyError, TypeError):
            raise self._database.damaged(f"{run_id} is unreadable") from None

    def find(self, name: str, config: str | None, or_partial: bool = False) -> Run:
        """Find a run by its id, a unique start or end of one, `latest` or `latest~N`.

        An id may name a run of any suite in the folder, but `latest` keeps to `config`, if given.
        It passes over a build of only some targets, unless `or_partial` is set.
        """
        ids = self.ids()
        if not ids:
            raise UsageError("there are no runs yet. Make one with `oloproof run`.")
        if (steps := steps_back(name)) is not None:
            # A baseline that was built from git is never what a user means by their latest run.
            own = (
                run.id
                for run in self.newest_first(config)
                if run.baseline_ref is None and (or_partial or not run.is_partial_build)
            )
            matches = [*islice(own, steps, steps + 1)]
            if not matches:
                wanted = f"{name} run of {config}" if config else name
                raise UsageError(
                    f"there is no {wanted}: `oloproof runs` lists the stored runs. A build of only "
                    "some targets does not count."
                )
        elif name.startswith("git:"):
            raise UsageError(
                f"a branch is not a stored run, so only `oloproof run --baseline {name}` takes one."
            )
        elif re.match(r"(cmp|exp)(_|$)", name):
            raise UsageError(f"'{name}' is not a run. `oloproof inspect {name}` shows it.")
        else:
            matches = matching(name, ids)
        return self.load(only(name, matches, "run"))

    def bury_abandoned(self) -> None:
        """Close the runs of processes that died. The caller holds the build lock."""
        rows = self._database.query("SELECT id FROM runs WHERE status = ?", RunStatus.RUNNING)
        for (run_id,) in rows:
            self.save(abandoned(self.load(run_id)))


def steps_back(name: str) -> int | None:
    """0 for `latest`, N for `latest~N`, and None for any other name."""
    match = re.fullmatch(r"latest(?:~([0-9]{1,9}))?", name)
    return int(match[1] or 0) if match else None


def abandoned(run: Run) -> Run:
    return replace(
        run, status=RunStatus.RUN_ERROR, complete=False, stopped_by="its process was ended"
    )


def matching(name: str, ids: list[str]) -> list[str]:
    wanted = name.strip().upper()
    return [
        stored
        for stored, upper in zip(ids, map(str.upper, ids), strict=True)
        if wanted
        and (upper.startswith(wanted) or upper[4:].startswith(wanted) or upper.endswith(wanted))
    ]


def only(name: str, matches: list[str], noun: str) -> str:
    if not matches:
        raise UsageError(f"no {noun} is called '{name}'. `oloproof runs` lists them.")
    if len(matches) > 1:
        raise UsageError(
            f"'{name}' fits {len(matches)} {noun}s, such as {matches[0]} and {matches[1]}. "
            "Give more of the id."
        )
    return matches[0]
