"""What the dashboard says about each of several suites."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oloproof.core.runs import Run
from oloproof.errors import OloproofError
from oloproof.jobs.project import Project


class Standing(NamedTuple):
    """One suite's latest run, or the error that keeps it from being read."""

    label: str
    run: Run | None  # Its newest whole run, as that was decided then.
    error: str = ""


def standings(suites: Mapping[str, Path]) -> list[Standing]:
    """Those that blocked come first, and then those that have no decision."""

    def rank(each: Standing) -> int:
        action = each.run.release_action if each.run else None
        return ["BLOCK", None, "WARN", "ALLOW"].index(action)

    return sorted((_standing(*each) for each in suites.items()), key=rank)


def suite_holding(suites: Mapping[str, Path], record: str) -> str | None:
    """The label of the suite that has a run, a comparison or an experiment of this id."""
    for label, config in suites.items():
        with suppress(OloproofError), Project(config) as project:
            others = [c.id for c in project.comparisons()] + [e.id for e in project.experiments()]
            if record in (*project.run_ids(), *others):
                return label
    return None


def _standing(label: str, config: Path) -> Standing:
    try:
        with Project(config) as project:
            own = (r for r in project.runs() if not (r.baseline_ref or r.is_partial_build))
            return Standing(label, next(own, None))
    except OloproofError as error:
        return Standing(label, None, str(error))
