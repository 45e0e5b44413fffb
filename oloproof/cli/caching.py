"""`cache`: the commands for the team's cache."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oloproof.cli import options
from oloproof.errors import Exit

if TYPE_CHECKING:
    from oloproof.compiler.suite import Suite
    from oloproof.jobs.project import Project


@click.group(epilog="Example: oloproof cache push")
def cache() -> None:
    """Share results and model calls with your team, through `cache.remote`."""


@cache.command(epilog="Example: oloproof cache push --all")
@options.suites
def push(configs: tuple[Path, ...], everything: bool) -> int:
    """Upload what the remote does not have. No other command writes there."""
    from oloproof.jobs import sharing

    def work(project: Project, suite: Suite) -> str:
        sent = sharing.push(project, suite)
        return f"Pushed {sharing.in_words(sent)}." if any(sent) else "There is nothing new to push."

    return _for_each(configs, everything, work)


@cache.command(epilog="Example: oloproof cache pull --prefer-remote")
@options.suites
@click.option("--prefer-remote", is_flag=True, help="Use the team's results in place of your own.")
def pull(configs: tuple[Path, ...], everything: bool, prefer_remote: bool) -> int:
    """Download what is new. A build does this itself when something is stale."""
    from oloproof.cli.output import watcher
    from oloproof.jobs import sharing

    def work(project: Project, suite: Suite) -> str:
        new = sharing.pull(project, suite, watcher().notice, prefer_remote)
        return f"Pulled {sharing.in_words(new)}." if any(new) else "There is nothing new to pull."

    return _for_each(configs, everything, work)


@cache.command(epilog="Example: oloproof cache prune --days 30")
@options.suites
@click.option(
    "--days",
    type=click.FloatRange(0),
    required=True,
    metavar="N",
    help="Delete the packs that are older than this many days.",
)
def prune(configs: tuple[Path, ...], everything: bool, days: float) -> int:
    """Delete the remote's packs that are older than this.

    If a clone still has their results, its next push uploads those again.
    """
    from oloproof.core.values import count
    from oloproof.jobs import sharing

    return _for_each(
        configs, everything, lambda p, s: f"Deleted {count(sharing.prune(p, s, days), 'pack')}."
    )


def _for_each(
    configs: tuple[Path, ...], everything: bool, work: Callable[[Project, Suite], str]
) -> int:
    from oloproof.cli.output import watcher
    from oloproof.cli.suites import Suites
    from oloproof.jobs.loading import compiled
    from oloproof.jobs.project import Project
    from oloproof.jobs.sharing import has_remote

    def one(config: Path | None) -> int:
        with Project(config) as project, project.locked(watcher().notice):
            suite = compiled(project)
            click.echo(
                "It has no team cache."
                if everything and not has_remote(suite)
                else work(project, suite)
            )
        return Exit.OK

    return Suites(configs, everything).exit_code(one)


COMMANDS = (cache,)
