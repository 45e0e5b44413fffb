"""The commands that read stored evidence: `runs`, `inspect` and `plan`."""

from __future__ import annotations

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oloproof.cli import options

if TYPE_CHECKING:
    from oloproof.core.runs import Run
    from oloproof.jobs.project import Project
    from oloproof.store.comparisons import StoredComparison

_MOST_SHOWN = 50


@click.command(epilog="Example: oloproof runs --limit 5")
@options.config
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list."
)
@options.as_json
def runs(config: Path | None, limit: int, as_json: bool) -> None:
    """List stored runs and comparisons, newest first."""
    from oloproof.cli.output import print_json
    from oloproof.jobs.project import Project
    from oloproof.report.documents import run_document
    from oloproof.report.listing import show_listing
    from oloproof.report.screen import Screen

    with Project(config) as project:
        found = [*islice(project.runs(), limit)]
        comparisons = project.evidence.comparisons.newest_first()[:limit]
        total = len(project.evidence.runs.ids())
    if as_json:
        print_json(
            {"runs": [*map(run_document, found)], "comparisons": [c._asdict() for c in comparisons]}
        )
    else:
        show_listing(Screen(sys.stdout), found, total, comparisons)


@click.command(epilog="Example: oloproof inspect latest --failures")
@click.argument("name", metavar="ID")
@options.config
@click.option(
    "--failures",
    is_flag=True,
    help="The cases that failed or are missing; of a comparison, those lost.",
)
@click.option("--all", "everything", is_flag=True, help="Every case of a run.")
@click.option("--case", "case_id", metavar="ID", help="One case in full, with its traceback.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    help=f"How many cases. By default {_MOST_SHOWN}, or all in JSON.",
)
@options.as_json
def inspect(
    name: str,
    config: Path | None,
    failures: bool,
    everything: bool,
    case_id: str | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """Read a stored run or comparison.

    ID is an id, a unique start or end of one, latest or latest~N.
    """
    from oloproof.core.runs import Run
    from oloproof.jobs.project import Project

    limit = limit or (None if as_json else _MOST_SHOWN)
    with Project(config) as project:
        record = project.record(name)
        if isinstance(record, Run):
            _inspect_run(project, record, failures, everything, case_id, limit, as_json)
        else:
            _inspect_comparison(project, record, failures, case_id, limit, as_json)


def _inspect_run(
    project: Project,
    run: Run,
    failures: bool,
    everything: bool,
    case_id: str | None,
    limit: int | None,
    as_json: bool,
) -> None:
    from oloproof.cli.output import stream_json
    from oloproof.jobs import inspection
    from oloproof.jobs.assessing import assess
    from oloproof.report.cases import show_case, show_cases
    from oloproof.report.documents import case_document, evidence_document
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_evidence

    screen, evidence, assessment = Screen(sys.stdout), project.evidence, assess(project, run, [])
    if case_id is not None:
        details = iter(inspection.cases_named(evidence, run, [case_id])[case_id])
    else:
        source = inspection.failures if failures else inspection.all_cases
        details = islice(source(evidence, run), limit if failures or everything else 0)
    if as_json:
        stream_json(evidence_document(assessment), "results", map(case_document, details))
    elif case_id is not None:
        show_case(screen, [*details])
    else:
        wrong = inspection.count_failures(evidence, run)
        total = wrong if failures else run.cases * run.replicates
        if not failures and not everything:
            show_evidence(screen, assessment)
        elif total:
            show_cases(screen, details, run.replicates > 1, failures)
            if limit and total > limit:
                screen.line(f"Showing {limit} of {total:,}. --limit shows more, and --json all.")
        more = (
            "--case ID shows one in full." if failures or everything else "--failures lists them."
        )
        screen.line(
            f"{wrong:,} of {run.cases * run.replicates:,} failed or went missing. "
            f"{more * bool(wrong)}"
        )


def _inspect_comparison(
    project: Project,
    stored: StoredComparison,
    failures: bool,
    case_id: str | None,
    limit: int | None,
    as_json: bool,
) -> None:
    from oloproof.cli.output import stream_json
    from oloproof.jobs.deciding import reopen
    from oloproof.jobs.inspection import cases_named, changed_cases
    from oloproof.report.cases import show_change
    from oloproof.report.documents import case_document, decision_document
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_comparison

    screen, assessment = Screen(sys.stdout), reopen(project, stored)
    changed = [case_id] if case_id else changed_cases(assessment, worse_only=failures)
    ids = changed[:limit]
    before, now = (
        cases_named(project.evidence, project.run(n), ids)
        for n in (stored.baseline, stored.candidate)
    )
    if as_json:
        sides = {"baseline": before, "candidate": now}
        pairs = (
            {name: [*map(case_document, side[i])] for name, side in sides.items()} for i in ids
        )
        stream_json(decision_document(assessment), "results", pairs)
        return
    if not case_id and not failures:
        show_comparison(screen, assessment)
    for each in ids:
        show_change(screen, before[each], now[each])
    if len(ids) < len(changed):
        screen.line(f"Showing {len(ids)} of {len(changed):,}. --limit shows more, and --json all.")
    elif not ids:
        screen.line("No paired case got worse." if failures else "No paired case changed.")


@click.command(epilog="Example: oloproof plan latest")
@click.argument("name", metavar="[ID]", required=False)
@options.config
@options.policy
@click.option(
    "--run", "is_run", is_flag=True, help="Accepted; an id shows its kind. Alone, it means latest."
)
@options.as_json
def plan(
    name: str | None, config: Path | None, policy: Path | None, is_run: bool, as_json: bool
) -> None:
    """Say how many more cases would decide. Calls nothing.

    ID is a run or a comparison. With none, it gives the pass counts that each rule needs.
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


COMMANDS = (runs, inspect, plan)
