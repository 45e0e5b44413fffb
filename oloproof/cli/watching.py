"""The loop behind `--watch`."""

from collections.abc import Callable
from pathlib import Path

import click

from oloproof.cli.shell import complain
from oloproof.errors import StepError, UsageError
from oloproof.jobs.watching import Watcher, every_file

Attempt = Callable[[bool], tuple[int, set[str]]]
"""Is told whether it is the first. Gives an exit code, and the paths to watch: none, to end."""


def watch(root: Path, attempt: Attempt, when_idle: Callable[[], None] = lambda: None) -> int:
    """Make the attempt again after each change, until Ctrl-C. Gives the last exit code."""

    def announce() -> None:
        when_idle()
        click.echo("Watching for changes. Ctrl-C ends.", err=True)

    watcher, is_first = Watcher(), True
    while True:
        watcher.look()
        try:
            code, paths = attempt(is_first)
        except (UsageError, StepError) as error:
            code, paths = complain(error), {*watcher.paths, *every_file(root)}
            if isinstance(error, StepError):
                watcher.look()  # What the failed step wrote is no reason to run it again.
        if not paths:
            return code
        is_first = False
        try:
            watcher.wait(paths, announce)
        except KeyboardInterrupt:
            return code
