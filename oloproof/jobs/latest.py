"""What `latest` means as a baseline.

If it meant the newest run, a blocked change would pass on its second try, compared with itself.
"""

from collections.abc import Callable

from oloproof.core.runs import Run
from oloproof.core.values import count
from oloproof.errors import Exit, UsageError
from oloproof.jobs.changes import system_changes
from oloproof.jobs.project import Project
from oloproof.store.runs import steps_back


def resolve_baseline(
    project: Project, name: str, dataset: str | None, notice: Callable[[str], None]
) -> str:
    """The run id that `latest` or `latest~N` stands for. Any other name is returned as it is.

    Only whole runs of this suite on the same dataset count, and none whose comparison blocked.
    What was only built counts if nothing has been decided, since `build --watch` builds every
    edit.
    """
    steps = steps_back(name)
    if steps is None or not project.run_ids():
        return name
    # Ids sort by time. An old run that loses to a later one has not regressed.
    compared = [c for c in project.comparisons() if c.baseline < c.candidate]
    blocked = {c.candidate for c in compared if c.has_blocked}
    passed = {c.candidate for c in compared} - blocked
    runs = [
        run
        for run in project.runs()
        if run.baseline_ref is None and run.dataset == dataset
        if not (run.is_partial_build or (run.stopped_early and run.id not in blocked))
    ]
    rejected = [run for run in runs if run.id in blocked]
    usable = [
        run
        for run in runs
        if run.id not in blocked and not _never_compared(run)
        if run.id in passed or not any(_repeats(project, run, each) for each in rejected)
    ]
    if any(run.exit_code is not None for run in usable):
        usable = [run for run in usable if run.exit_code is not None or not run.complete]
    for run in usable[steps : steps + 1]:
        if skipped := runs.index(run) - steps:
            notice(
                f"The baseline is {run.id}: `{name}` skips {count(skipped, 'later run')} that "
                "blocked or decided nothing. To accept one, name it by its id."
            )
        return run.id
    raise UsageError(
        f"there is no {name} run to use as a baseline. It must be of the same suite and dataset, "
        "it must not have stopped early, and its comparison must not have blocked. Name one by "
        "its id: `oloproof runs` lists them."
    )


def _never_compared(run: Run) -> bool:
    """Whether it was given a baseline, but ended before the two were compared."""
    return run.baseline is not None and (
        not run.complete or run.exit_code in (None, Exit.UNFINISHED)
    )


def _repeats(project: Project, run: Run, blocked: Run) -> bool:
    """Whether it is a later run of the same system as a blocked run."""
    is_later_twin = run.id > blocked.id and run.tested == blocked.tested
    return is_later_twin and not system_changes(project.evidence, run, blocked)
