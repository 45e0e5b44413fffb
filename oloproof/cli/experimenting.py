"""`experiment`, and `report`, which makes a page of any record."""

import sys
from pathlib import Path
from typing import Any

import click

from oloproof.cli import options
from oloproof.core.experiments import PRESETS


@click.command(epilog="Example: oloproof experiment --preset cost_optimized --sort cost")
@options.config
@click.option(
    "--baseline",
    metavar="VARIANT|RUN",
    help="The variant or the run to compare with. A real drop raises an alert.",
)
@click.option("--preset", type=click.Choice([*PRESETS]), help="Weights for the five dimensions.")
@click.option(
    "--sort", metavar="COLUMN", help="A dimension, a criterion, cost, latency, errors or variant."
)
@options.dataset
@options.force
@options.recheck
@options.replay_only
@options.retry_errors
@options.jobs
@options.cluster
@options.as_json
@options.junit
@options.markdown
def experiment(
    config: Path | None, as_json: bool, junit: Path | None, markdown: Path | None, **chosen: Any
) -> int:
    """Rank the variants by quality and cost, and alert on regressions."""
    from oloproof.cli.output import print_json, watcher, write_reports
    from oloproof.core.posix import on_stop_signals
    from oloproof.jobs.experimenting import ExperimentOptions, run_experiment
    from oloproof.jobs.project import Project
    from oloproof.report.ranking import ranking_document, show_ranking, webhook_body
    from oloproof.report.screen import Screen

    if (chosen["sort"] or "").startswith("p50"):
        chosen["sort"] = "latency"
    sort = chosen["sort"]
    with Project(config) as project, on_stop_signals(project.interrupts.fire):
        project.note_outputs(junit, markdown)
        ranking = run_experiment(project, ExperimentOptions(**chosen), watcher(), webhook_body)
    write_reports(ranking, junit, markdown)
    if as_json:
        print_json(ranking_document(ranking, sort))
    else:
        show_ranking(Screen(sys.stdout), ranking, sort)
    return ranking.exit_code


@click.command(epilog="Example: oloproof report latest --html report.html")
@options.stored("name", "ID")
@options.config
@options.policy
@options.output_file("--html", "The page to write.", required=True)
def report(name: str, config: Path | None, policy: Path | None, html: Path) -> None:
    """Write a report as one HTML file.

    ID is a run, a comparison or an experiment.
    """
    from oloproof.cli.output import write_file
    from oloproof.jobs.project import Project
    from oloproof.jobs.records import reopen_any
    from oloproof.report.html import page, page_data

    with Project(config) as project:
        project.note_outputs(html)
        data = page_data(*reopen_any(project, name, policy))
    write_file(html, page(data))
    click.echo(f"Wrote {html}. {data['leftOut']}".strip())


COMMANDS = (experiment, report)
