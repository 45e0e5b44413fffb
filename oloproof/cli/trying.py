"""`try`: the command for reading a few cases while editing a prompt."""

from __future__ import annotations

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oloproof.cli import options

if TYPE_CHECKING:
    from oloproof.core.records import Case
    from oloproof.jobs.loading import Overrides
    from oloproof.jobs.project import Project


@click.command("try", epilog="Example: oloproof try 'refund_*' --watch")
@click.argument("ids", nargs=-1)
@options.config
@options.where
@click.option("--failed", is_flag=True, help="Only the cases that failed in the latest run.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="At most this many cases.")
@click.option("--input", "typed", metavar="JSON", help="Try this input, in place of any case.")
@options.output_file("--save", "Also add that input to this dataset file.")
@options.variant
@options.dataset
@options.recheck
@options.replay_only
@options.retry_errors
@options.jobs
@click.option("--watch", is_flag=True, help="Try again whenever you save a change.")
@options.as_json
def try_(
    ids: tuple[str, ...],
    config: Path | None,
    where: str | None,
    failed: bool,
    sample: int | None,
    typed: str | None,
    save: Path | None,
    recheck: bool,
    watch: bool,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Show a few cases' answers and verdicts, and what changed.

    IDS are globs, such as refund_*. If no cases are chosen, five are taken. The results are kept
    for the next `run`, but no run is recorded and no gate is decided. The exit code is 0 if all
    pass, and 1 if any does not.
    """
    from oloproof.build.spares import Spares
    from oloproof.cli import watching
    from oloproof.cli.output import print_json, watcher
    from oloproof.core.posix import on_stop_signals
    from oloproof.core.runs import RunStatus
    from oloproof.jobs.choosing import Choice
    from oloproof.jobs.lanes import Request
    from oloproof.jobs.loading import Overrides
    from oloproof.jobs.project import Project
    from oloproof.jobs.trying import try_cases
    from oloproof.report.screen import Screen
    from oloproof.report.trial import show_trial, trial_document

    if typed is not None and (ids or where or failed or sample):
        raise click.UsageError("--input replaces the dataset's cases, so do not also choose cases.")
    if save is not None and typed is None:
        raise click.UsageError("--save adds a new input to a dataset. Give one with --input.")
    choice = Choice(ids, where, failed, sample, None if typed is None else _case_of(typed))
    overrides, screen = Overrides(**chosen), Screen(sys.stdout)

    def attempt(is_first: bool) -> tuple[int, set[str]]:
        if not (is_first or as_json):
            screen.rule()
        settings = overrides if is_first else overrides._replace(retry_errors=False)
        request = Request(recheck=recheck and is_first)
        trial, paths = try_cases(
            project, choice, request, settings, watcher(), spares if watch else None
        )
        if as_json:
            print_json(trial_document(trial))
        else:
            show_trial(screen, trial)
        is_over = trial.run.status == RunStatus.CANCELLED or screen.console.quiet
        return trial.exit_code, set() if is_over else paths

    with (
        Project(config) as project,
        closing(Spares()) as spares,
        on_stop_signals(project.interrupts.fire),
    ):
        if save is not None and choice.typed is not None:
            _save(project, overrides, save, choice.typed)
        return watching.watch(project.root, attempt, spares.start) if watch else attempt(True)[0]


def _case_of(text: str) -> Case:
    """Words that are not JSON are taken as text, unless they begin as JSON does."""
    from oloproof.core.canonical import digest
    from oloproof.core.records import Case

    try:
        value = json.loads(text)
        fingerprint = digest(value)
    except (ValueError, RecursionError) as error:
        if text.lstrip().startswith(("{", "[", '"')):
            hint = """Write it as in --input '{"question": "Can I return it?"}'."""
            raise click.UsageError(f"--input is not JSON ({error}). {hint}") from None
        value, fingerprint = text, digest(text)
    return Case(f"case_{fingerprint[:12]}", value, None, {}, None, fingerprint, "", "")


def _save(project: Project, overrides: Overrides, path: Path, case: Case) -> None:
    from oloproof.config.dataset.appending import append_case
    from oloproof.jobs.loading import load

    source = load(project, [], overrides).suite.source
    if (name := append_case(source, path, case)) is None:
        click.echo(f"{path} already has this input.", err=True)
        return
    click.echo(f"Added {name} to {path}. Give it an `expected` answer there.", err=True)
    now = load(project, [], overrides).suite.source
    if path.resolve() not in [each.resolve() for each in now.paths]:
        click.echo(
            "That file is not in this suite's `dataset`, so `run` will not use it.", err=True
        )


COMMANDS = (try_,)
