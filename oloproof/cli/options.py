"""Options that several commands share."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from oloproof.errors import OloproofError, require_extra

F = TypeVar("F", bound=Callable[..., Any])


def _writable(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Check that an output file can be written, before any call is paid for."""
    if path is not None and not path.exists():
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise click.BadParameter(f"cannot write in {folder}")
    return path


def output_file(name: str, description: str, required: bool = False) -> Callable[[F], F]:
    kind = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
    return click.option(name, type=kind, callback=_writable, required=required, help=description)


config = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="The suite's file. By default oloproof.yaml, here or in a parent folder.",
)


def suites(command: F) -> F:
    """Gives the command `configs` and `everything`, for `cli.suites.Suites`."""
    configs = click.option(
        "--config",
        "configs",
        multiple=True,
        type=click.Path(path_type=Path),
        help="A suite's file, by default oloproof.yaml here or in a parent folder. Give it again "
        "for each further suite.",
    )
    everything = click.option(
        "--all",
        "everything",
        is_flag=True,
        help="Use every oloproof.yaml in this folder and below it.",
    )
    return configs(everything(command))


policy = click.option(
    "--policy",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The rules. By default release.yaml beside the config, or compare.yaml to compare.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
as_events = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON event a line, and the tables on stderr."
)
force = click.option(
    "--force", is_flag=True, help="Build every target again, with new samples, even if it is fresh."
)
retry_errors = click.option(
    "--retry-errors",
    is_flag=True,
    help="Run the cases that crashed again. Crashes are otherwise kept.",
)
recheck = click.option(
    "--recheck", is_flag=True, help="Run the code again, and replay its model calls."
)
replay_only = click.option(
    "--replay-only",
    is_flag=True,
    help="Pay for nothing, and need no API key. A call that is not stored makes its case missing.",
)
where = click.option(
    "--where", metavar="EXPR", help="Use only the cases for which this expression is true."
)
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="How many cases, and how many judges, may run at once.",
)
junit = output_file("--junit", "Also write the decision as JUnit XML.")
markdown = output_file("--markdown", "Also write it as Markdown, for a pull request.")
dataset = click.option("--dataset", metavar="NAME", help="Use this one of the config's `datasets`.")
variant = click.option("--variant", metavar="NAME", help="Test this variant of the system.")


def _cluster_address(ctx: click.Context, param: click.Parameter, address: str | None) -> str | None:
    if address is not None:
        require_extra("dask", "--cluster", "distributed")
        if not re.fullmatch(r"local|(\w+://)?[^\s/@]+:\d{1,5}", address):
            raise click.BadParameter("write `local`, or a scheduler such as tcp://HOST:8786")
    return address


def cluster(command: F) -> F:
    address = click.option(
        "--cluster",
        metavar="ADDRESS|local",
        callback=_cluster_address,
        help="Make the calls on this Dask scheduler's workers.",
    )
    wait = click.option(
        "--cluster-wait",
        type=click.IntRange(0),
        default=15,
        show_default=True,
        metavar="SECONDS",
        help="How long the cluster may be without a worker.",
    )
    return address(wait(command))


def _stored_ids(ctx: click.Context, param: click.Parameter, begun: str) -> list[str]:
    from oloproof.jobs.project import Project

    names = ["latest"]
    with suppress(OloproofError), Project(ctx.params.get("config")) as project:
        if project.folder.evidence.exists():
            names += project.run_ids()[:20]
    return [name for name in names if name.startswith(begun)]


def stored(name: str, metavar: str, required: bool = True) -> Callable[[F], F]:
    """An argument that names a run or another record."""
    return click.argument(name, metavar=metavar, required=required, shell_complete=_stored_ids)
