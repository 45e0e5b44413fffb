"""A build tool's commands: `build` and `clean`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oloproof.cli import options
from oloproof.errors import Exit

if TYPE_CHECKING:
    from oloproof.jobs.lanes import Request
    from oloproof.jobs.loading import Overrides
    from oloproof.jobs.project import Project


@click.command(epilog="Example: oloproof build 'case:refund_*' --force")
@click.argument("targets", nargs=-1)
@options.suites
@options.variant
@options.dataset
@options.where
@options.force
@options.recheck
@options.replay_only
@options.retry_errors
@click.option("-n", "--dry-run", is_flag=True, help="Say what would be built, and call nothing.")
@options.jobs
@options.cluster
@click.option("--watch", is_flag=True, help="Build again whenever an input changes.")
@options.as_events
def build(
    targets: tuple[str, ...],
    configs: tuple[Path, ...],
    everything: bool,
    where: str | None,
    force: bool,
    recheck: bool,
    dry_run: bool,
    watch: bool,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Build the stale targets, without deciding the gate.

    TARGETS are globs, such as prepare:index, case:refund_*, judge:helpful/* or metric:helpful. With
    none, all are built. --force rebuilds the targets named, and not those that they need. To read
    answers and verdicts, use `oloproof try`.
    """
    from oloproof.cli.suites import Suites
    from oloproof.core.posix import on_stop_signals
    from oloproof.jobs.lanes import Request
    from oloproof.jobs.loading import Overrides
    from oloproof.jobs.project import Project

    request, overrides = Request(targets, where, force, recheck), Overrides(**chosen)
    suites = Suites(configs, everything, as_json)
    if watch and suites.are_several:
        raise click.UsageError("--watch follows one suite. Name it with one --config.")

    def build_one(config: Path | None) -> int:
        with Project(config) as project, on_stop_signals(project.interrupts.fire):
            if dry_run:
                return _dry_run(project, request, overrides, as_json)
            if watch:
                return _watch(project, request, overrides, as_json)
            code, paths = _build_once(project, request, overrides, as_json)
            suites.is_stopped = not paths
            return code

    return suites.exit_code(build_one)


def _dry_run(project: Project, request: Request, overrides: Overrides, as_json: bool) -> int:
    from oloproof.cli.output import print_json
    from oloproof.jobs.lanes import make_plan
    from oloproof.jobs.loading import load
    from oloproof.report.explanation import Explanation, explanation_document, show_work
    from oloproof.report.screen import Screen

    loaded = load(project, [project.beside("release.yaml")], overrides)
    explanation = Explanation(*make_plan(project, loaded, request))
    if as_json:
        print_json(explanation_document(explanation, {}))
    else:
        show_work(Screen(sys.stdout), explanation)
    return Exit.OK


def _build_once(
    project: Project, request: Request, overrides: Overrides, as_json: bool
) -> tuple[int, set[str]]:
    """The exit code, and the paths that the build rested on, unless it was told to stop."""
    from oloproof.cli.output import watcher
    from oloproof.core.runs import RunStatus
    from oloproof.jobs.building import build_targets
    from oloproof.report.events import EventStream
    from oloproof.report.screen import Screen
    from oloproof.report.terminal import show_build

    screen = Screen(sys.stderr if as_json else sys.stdout)
    with EventStream(screen, sys.stdout) as events:
        run, paths = build_targets(project, request, overrides, events if as_json else watcher())
        code = Exit.OK if run.status == RunStatus.BUILT else Exit.UNFINISHED
        show_build(screen, run)
        events.finished(run, code)
    return code, set() if run.status == RunStatus.CANCELLED or events.gone else paths


def _watch(project: Project, request: Request, overrides: Overrides, as_json: bool) -> int:
    from oloproof.cli.watching import watch

    later = request._replace(force=False, recheck=False), overrides._replace(retry_errors=False)

    def attempt(is_first: bool) -> tuple[int, set[str]]:
        return _build_once(project, *((request, overrides) if is_first else later), as_json)

    return watch(project.root, attempt)


@click.command(epilog="Example: oloproof clean --keep 5")
@options.suites
@click.option(
    "--keep",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many of this suite's runs to keep.",
)
@options.as_json
def clean(configs: tuple[Path, ...], everything: bool, keep: int, as_json: bool) -> int:
    """Free space by deleting old runs, and the results that only they used."""
    from oloproof.cli.suites import Suites

    return Suites(configs, everything, as_json).exit_code(lambda each: _clean(each, keep, as_json))


def _clean(config: Path | None, keep: int, as_json: bool) -> int:
    from oloproof.cli.output import print_json, watcher
    from oloproof.core.values import count
    from oloproof.jobs.project import Project
    from oloproof.labels.file import read_labels
    from oloproof.store import cleaning

    with Project(config) as project, project.locked(watcher().notice):
        drawn = {draw.run_id for draw in read_labels(project.root).draws}
        cleaned = cleaning.clean(project.evidence, keep, drawn, project.is_other_suite)
        project.cache.clear()
    if as_json:
        print_json(cleaned._asdict())
    else:
        dropped = f"{count(cleaned.runs, 'run')} and {count(cleaned.results, 'result')}"
        if cleaned.model_calls:
            dropped = (
                f"{dropped.replace(' and', ',')} and {count(cleaned.model_calls, 'model call')}"
            )
        click.echo(f"Dropped {dropped}, freeing {cleaned.bytes_freed / 1e6:.1f} MB.")
    return Exit.OK


COMMANDS = (build, clean)
