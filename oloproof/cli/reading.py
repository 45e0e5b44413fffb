"""The commands that read stored evidence: `runs` and `plan`."""

from __future__ import annotations

import sys
from itertools import islice
from pathlib import Path

import click

from oloproof.cli import options


@click.command(epilog="Example: oloproof runs --limit 5")
@options.config
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list."
)
@options.as_json
def runs(config: Path | None, limit: int, as_json: bool) -> None:
    """List stored runs, comparisons and experiments.

    Each run is shown with what had changed since the one before it.
    """
    from oloproof.cli.output import print_json
    from oloproof.jobs.changes import what_was_new
    from oloproof.jobs.project import Project
    from oloproof.report.documents import run_document
    from oloproof.report.listing import show_listing
    from oloproof.report.screen import Screen

    with Project(config) as project:
        newest = [*islice(project.runs(), limit + 1)]  # The last is only compared with.
        found = newest[:limit]
        changes = {} if as_json else what_was_new(project.evidence, newest)
        comparisons = project.comparisons()[:limit]
        experiments = project.experiments()[:limit]
        total = len(project.run_ids())
    if as_json:
        print_json(
            {
                "runs": [*map(run_document, found)],
                "comparisons": [c._asdict() for c in comparisons],
                "experiments": [e._asdict() for e in experiments],
            }
        )
    else:
        show_listing(Screen(sys.stdout), found, changes, total, comparisons, experiments)


@click.command(epilog="Example: oloproof plan latest")
@options.stored("name", "[ID]", required=False)
@options.config
@options.policy
@click.option(
    "--run",
    "is_run",
    is_flag=True,
    help="Without an ID, plan the latest run. With one, it has no effect.",
)
@options.as_json
def plan(
    name: str | None, config: Path | None, policy: Path | None, is_run: bool, as_json: bool
) -> None:
    """Say how many more cases an undecided rule needs.

    ID is a run or a comparison. Without one, it shows how many passes each rule needs.
    """
    from oloproof.cli.output import print_json
    from oloproof.jobs import sizing
    from oloproof.jobs.project import Project
    from oloproof.report import sizes
    from oloproof.report.screen import Screen

    with Project(config) as project:
        if name is None and not is_run:
            needs = sizing.needs(project, policy)
            if as_json:
                return print_json(sizes.needs_document(needs))
            return sizes.show_needs(Screen(sys.stdout), needs)
        found = sizing.size_record(project, name or "latest", policy)
    if as_json:
        return print_json(sizes.sizes_document(*found))
    return sizes.show_sizes(Screen(sys.stdout), *found)


COMMANDS = (runs, plan)
