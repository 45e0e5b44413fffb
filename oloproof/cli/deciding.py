"""The commands that decide: `run`, `gate` and `compare`."""

import sys
from pathlib import Path
from typing import Any

import click

from oloproof.cli import options
from oloproof.errors import Exit


@click.command(epilog="Example: oloproof run --baseline git:main --markdown gate.md")
@options.config
@options.policy
@click.option(
    "--baseline", metavar="RUN|git:REF", help="Also compare with this, and decide compare.yaml."
)
@options.variant
@options.dataset
@options.force
@options.jobs
@options.cluster
@options.as_events
@options.junit
@options.markdown
def run(
    config: Path | None,
    policy: Path | None,
    baseline: str | None,
    force: bool,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
    **choice: Any,
) -> int:
    """Build what is stale, then decide once."""
    from oloproof.cli.output import watcher, write_reports
    from oloproof.jobs.deciding import RunOptions, run_suite
    from oloproof.jobs.loading import Choice
    from oloproof.jobs.project import Project
    from oloproof.report.events import EventStream
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_run

    screen = Screen(sys.stderr if as_json else sys.stdout)
    events = EventStream(screen, sys.stdout)
    with Project(config) as project, events:
        chosen = RunOptions(policy, baseline, force, Choice(**choice))
        assessment = run_suite(project, chosen, events if as_json else watcher(), watcher())
        show_run(screen, assessment)
        write_reports(assessment, junit, markdown)
        events.finished(assessment.run, assessment.exit_code)
    return assessment.exit_code or (Exit.UNFINISHED if events.gone else Exit.OK)


@click.command(epilog="Example: oloproof gate latest --policy strict.yaml")
@click.argument("name", metavar="RUN")
@options.config
@options.policy
@options.as_json
@options.junit
@options.markdown
def gate(
    name: str,
    config: Path | None,
    policy: Path | None,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
) -> int:
    """Decide a stored run again. Calls nothing.

    RUN is an id, a unique start or end of one, latest or latest~N.
    """
    from oloproof.cli.output import print_json, write_reports
    from oloproof.jobs.deciding import gate_run
    from oloproof.jobs.project import Project
    from oloproof.report.documents import decision_document
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_run

    with Project(config) as project:
        assessment = gate_run(project, name, policy)
    write_reports(assessment, junit, markdown)
    if as_json:
        print_json(decision_document(assessment))
    else:
        show_run(Screen(sys.stdout), assessment, every_rule=True)
    return assessment.exit_code


@click.command(epilog="Example: oloproof compare latest latest~1")
@click.argument("candidate")
@click.argument("baseline")
@options.config
@options.policy
@options.as_json
@options.junit
@options.markdown
def compare(
    candidate: str,
    baseline: str,
    config: Path | None,
    policy: Path | None,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
) -> int:
    """Pair two stored runs, and decide compare.yaml. Calls nothing."""
    from oloproof.cli.output import print_json, write_reports
    from oloproof.jobs.deciding import compare_runs
    from oloproof.jobs.project import Project
    from oloproof.report.documents import decision_document
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_comparison

    with Project(config) as project:
        assessment = compare_runs(project, candidate, baseline, policy)
    write_reports(assessment, junit, markdown)
    if as_json:
        print_json(decision_document(assessment))
    else:
        show_comparison(Screen(sys.stdout), assessment)
    return assessment.exit_code


COMMANDS = (run, gate, compare)
