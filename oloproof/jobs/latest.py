"""What `latest` means as a baseline.

If it meant the newest run, a blocked change would pass on its second try, compared with itself.
"""

from collections.abc import Callable

from oloproof.core.runs import Run
from oloproof.core.values import count
from oloproof.errors import UsageError
from oloproof.jobs.project import Project
from oloproof.store.runs import steps_back


def resolve_baseline(
    project: Project, name: str, dataset: str | None, notice: Callable[[str], None]
) -> str:
    """The run id that `latest` or `latest~N` stands for. Any other name is returned as it is.

    Only this suite's runs on the same dataset count, and none whose comparison blocked.
    """
    steps = steps_back(name)
    if steps is None or not project.run_ids():
        return name
    # Ids sort by time. An old run that loses to a later one has not regressed.
    blocked = {
        c.candidate for c in project.comparisons() if c.has_blocked and c.baseline < c.candidate
    }
    skipped = 0
    for run in project.runs():
        if run.baseline_ref is not None or run.dataset != dataset:
            continue
        if run.id in blocked or _never_compared(run):
            skipped += 1
        elif steps:
            steps -= 1
        else:
            if skipped:
                notice(
                    f"The baseline is {run.id}: `{name}` skips {count(skipped, 'later run')} "
                    "whose comparison did not pass. To accept one, name it by its id."
                )
            return run.id
    raise UsageError(
        f"there is no {name} run to use as a baseline. It must be of the same suite and dataset, "
        "and its comparison must not have blocked. Name one by its id: `oloproof runs` lists them."
    )


def _never_compared(run: Run) -> bool:
    """Whether it was given a baseline, but ended before the two were compared."""
    return run.baseline is not None and (not run.complete or run.exit_code is None)
