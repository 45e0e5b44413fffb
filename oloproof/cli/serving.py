"""`serve`."""

from contextlib import suppress
from pathlib import Path

import click

from oloproof.cli import options
from oloproof.errors import require_extra


@click.command(epilog="Example: oloproof serve --port 8780")
@options.suites
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8780, show_default=True, help="0 picks one."
)
def serve(configs: tuple[Path, ...], everything: bool, host: str, port: int) -> None:
    """Run the dashboard, the API and the gateway.

    With several suites, the dashboard shows the runs of them all. The gateway and the experiments
    are those of the first.
    """
    require_extra("serve", "`oloproof serve`", "hypercorn", "jinja2", "starlette")

    from oloproof.cli.suites import Suites
    from oloproof.jobs.project import Project
    from oloproof.jobs.suites import label_of
    from oloproof.report.screen import one_line
    from oloproof.serve import server

    def say(text: str) -> None:
        with suppress(OSError):  # A reader that has left must not take the gateway with it.
            print(one_line(text), flush=True)

    suites = Suites(configs, everything)
    with Project(suites.configs[0] if suites.are_several else suites.only) as project:
        every = {label_of(each): Project(each).config for each in suites.configs}
        server.serve(project, host, port, say, every)


COMMANDS = (serve,)
