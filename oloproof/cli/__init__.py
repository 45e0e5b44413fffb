"""The command line: parse, call, render. Each command imports what it needs when it runs."""

import click

from oloproof import __version__
from oloproof.cli import (
    building,
    caching,
    deciding,
    evaluators,
    experimenting,
    explaining,
    importing,
    inspecting,
    labelling,
    reading,
    serving,
    starting,
    trying,
)
from oloproof.cli.shell import Shell
from oloproof.cli.verbosity import add_verbose_option


@click.group(
    cls=Shell,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: oloproof init demo && cd demo && oloproof run",
)
@click.version_option(__version__, prog_name="oloproof", message="%(prog)s %(version)s")
def main() -> None:
    """make for LLM tests: rebuild only what is stale, and decide on exact intervals.

    \b
    Exit codes: 0 allowed, 1 a rule failed, 2 bad config or usage,
    3 too little evidence, 4 needs a review, 5 not finished.
    """


for module in (
    starting,
    importing,
    trying,
    deciding,
    explaining,
    building,
    caching,
    inspecting,
    reading,
    experimenting,
    labelling,
    evaluators,
    serving,
):
    for command in module.COMMANDS:
        main.add_command(command)
add_verbose_option(main)
