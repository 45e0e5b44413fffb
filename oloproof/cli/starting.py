"""The commands for setting a project up: `init`, `check` and `schema`."""

import shlex
import sys
from pathlib import Path

import click

from oloproof.cli import options
from oloproof.errors import ConfigError, Exit


@click.command(epilog="Example: oloproof init evals --ci github")
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path)
)
@click.option("--example", metavar="NAME|list", help="Start from a bundled example, or list them.")
@click.option(
    "--system", "entry", metavar="MODULE:FUNCTION", help="Start from a function of your own."
)
@click.option(
    "--ci", type=click.Choice(["github"]), help="Also write a workflow that gates pull requests."
)
def init(folder: Path, example: str | None, entry: str | None, ci: str | None) -> None:
    """Write a new project. No existing file is overwritten."""
    from oloproof.jobs import scaffold
    from oloproof.jobs.own_function import project_around
    from oloproof.jobs.suites import suites_below

    if example == "list":
        for name, about in scaffold.examples().items():
            click.echo(f"{name:<16} {about}")
        return
    if example and entry is not None:
        raise click.UsageError("--example and --system each write a whole project. Keep one.")
    files = {}
    if entry is not None:
        files = project_around(entry, folder)
    elif example or not (ci and folder.is_dir() and suites_below(folder)):
        files = scaffold.example_files(example or scaffold.STARTER, folder)
    is_new = bool(files)
    if ci and not (workflow := scaffold.workflow_file(folder)):
        click.echo("The workflow is already there, and it gates every suite in the repository.")
    scaffold.write_new(files := files | (workflow if ci else {}), folder if is_new else None)
    for path, content in files.items():
        click.echo(f"Wrote {path}")
        if scaffold.NO_SOURCE.encode() in content:
            click.echo(
                "  This oloproof came from no URL that CI can reach: edit "
                f"{scaffold.NO_SOURCE} there."
            )
    step = "read README.md" if folder / "README.md" in files else "oloproof run"
    if entry is not None:
        step = "put your own cases in cases.jsonl, and see the answers with `oloproof try`"
    elif not is_new:
        step = "oloproof run --all"
    go_there = "" if folder == Path() else f"cd {shlex.quote(str(folder))}, then "
    click.echo(f"Next: {go_there}{step}")


@click.command(epilog="Example: oloproof check --policy strict.yaml")
@options.suites
@options.policy
@options.as_json
def check(configs: tuple[Path, ...], everything: bool, policy: Path | None, as_json: bool) -> int:
    """Check the config, the policies and the dataset for mistakes."""
    from oloproof.cli.suites import Suites

    return Suites(configs, everything, as_json).exit_code(lambda c: _check(c, policy, as_json))


def _check(config: Path | None, policy: Path | None, as_json: bool) -> int:
    from oloproof.cli.output import print_json
    from oloproof.core.values import count
    from oloproof.jobs.lanes import Request, make_plan
    from oloproof.jobs.loading import idle_evaluators, load
    from oloproof.jobs.notes import python_of, suite_notes
    from oloproof.jobs.project import Project
    from oloproof.plan.coverage import blind_spots
    from oloproof.report.screen import Screen
    from oloproof.serve.settings import load_settings

    with Project(config) as project:
        try:
            loaded = load(
                project, [policy or project.beside("release.yaml"), project.beside("compare.yaml")]
            )
            load_settings(loaded.suite)
            plan = make_plan(project, loaded, Request()).plan
            python = python_of(plan)
            warnings = blind_spots(plan, {})
            warnings += idle_evaluators(project, loaded)
            warnings += suite_notes(project, loaded)
        except ConfigError as error:
            if as_json:
                print_json({"valid": False, "problems": [p._asdict() for p in error.problems]})
            raise
    sizes = {
        "case": loaded.dataset.cases,
        "evaluator": len(loaded.suite.evaluators),
        "rule": len(loaded.rules),
    }
    if as_json:
        counts = {f"{noun}s": n for noun, n in sizes.items()}
        print_json({"valid": True, **counts, "warnings": warnings, "python": python and python[0]})
        return Exit.OK
    screen = Screen(sys.stdout)
    screen.line(f"All is valid: {', '.join(count(n, noun) for noun, n in sizes.items())}.")
    if python:
        screen.line(f"Your Python code will run on {python[0]}, {python[1]}.")
    for warning in warnings:
        screen.line(f"Note: {warning}", "yellow")
    return Exit.OK


@click.command(epilog="Example: oloproof schema release > release.schema.json")
@click.argument(
    "name",
    metavar="[oloproof|release|compare|dataset]",
    type=click.Choice(["oloproof", "release", "compare", "dataset"]),
    default="oloproof",
)
def schema(name: str) -> None:
    """Print a file's JSON Schema."""
    from oloproof.config.schemas import schema_text

    click.echo(schema_text(name), nl=False)


COMMANDS = (init, check, schema)
