"""The commands that decide: `run`, `gate` and `compare`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oloproof.cli import options

if TYPE_CHECKING:
    from oloproof.policy.assessment import Assessment
    from oloproof.report.screen import Screen


@click.command(epilog="Example: oloproof run --baseline git:main --markdown gate.md")
@options.suites
@options.policy
@click.option(
    "--baseline",
    metavar="RUN|git:REF",
    help="Also compare with this run or commit, by the rules in compare.yaml.",
)
@options.variant
@options.dataset
@options.force
@options.recheck
@click.option(
    "--fresh", is_flag=True, help="Pay for new samples for this run only, and keep the stored ones."
)
@click.option(
    "--stop-early",
    is_flag=True,
    help="Stop once the rest of the suite could hardly change the gate.",
)
@options.replay_only
@options.retry_errors
@options.jobs
@options.cluster
@options.as_events
@options.junit
@options.markdown
def run(
    configs: tuple[Path, ...],
    everything: bool,
    policy: Path | None,
    baseline: str | None,
    force: bool,
    recheck: bool,
    fresh: bool,
    stop_early: bool,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
    **overrides: Any,
) -> int:
    """Run the tests that are stale, and decide the gate."""
    from oloproof.cli.running import Outputs, run_one, run_several
    from oloproof.cli.suites import Suites
    from oloproof.jobs.deciding import RunOptions
    from oloproof.jobs.lanes import Request
    from oloproof.jobs.loading import Overrides

    if force and fresh:
        raise click.UsageError("--force replaces what is stored, and --fresh does not. Keep one.")
    request = Request(force=force, recheck=recheck, fresh=fresh)
    chosen = RunOptions(policy, baseline, request, Overrides(**overrides), stop_early)
    suites, outputs = Suites(configs, everything, as_json), Outputs(as_json, junit, markdown)
    if suites.are_several:
        return run_several(suites, chosen, outputs)
    return run_one(suites.only, chosen, outputs, writes_reports=True)[0]


@click.command(epilog="Example: oloproof gate latest --policy strict.yaml")
@options.stored("name", "RUN")
@options.config
@options.policy
@options.as_json
@options.junit
@options.markdown
def gate(name: str, config: Path | None, policy: Path | None, **outputs: Any) -> int:
    """Decide a stored run again, without building anything.

    RUN is an id, the start or end of one, latest or latest~N. The run is decided with the same
    policy files and baseline as before, unless --policy names another file.
    """
    from oloproof.jobs.project import Project
    from oloproof.jobs.redeciding import gate_run, with_first_decision
    from oloproof.jobs.staleness import staleness_notes
    from oloproof.report.terminal import show_run

    with Project(config) as project:
        project.note_outputs(outputs["junit"], outputs["markdown"])
        assessment = gate_run(project, name, policy)
        assessment = with_first_decision(assessment, assessment.run.release_action)
        notes = (*assessment.notes, *staleness_notes(project, assessment.run))
    assessment = replace(assessment, notes=notes)
    return _announce(assessment, partial(show_run, every_rule=True), **outputs)


@click.command(epilog="Example: oloproof compare latest latest~1")
@options.stored("candidate", "CANDIDATE")
@options.stored("baseline", "BASELINE")
@options.config
@options.policy
@options.as_json
@options.junit
@options.markdown
def compare(
    candidate: str, baseline: str, config: Path | None, policy: Path | None, **outputs: Any
) -> int:
    """Compare two stored runs by compare.yaml, without building anything."""
    from oloproof.jobs.deciding import compare_runs
    from oloproof.jobs.project import Project
    from oloproof.report.terminal import show_comparison

    with Project(config) as project:
        project.note_outputs(outputs["junit"], outputs["markdown"])
        assessment = compare_runs(project, candidate, baseline, policy)
    return _announce(assessment, show_comparison, **outputs)


def _announce(
    assessment: Assessment,
    show: Callable[[Screen, Assessment], None],
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
) -> int:
    from oloproof.cli.output import print_json, write_reports
    from oloproof.report.documents import decision_document
    from oloproof.report.screen import Screen

    write_reports(assessment, junit, markdown)
    if as_json:
        print_json(decision_document(assessment))
    else:
        show(Screen(sys.stdout), assessment)
    return assessment.exit_code


COMMANDS = (run, gate, compare)
