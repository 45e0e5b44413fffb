"""Whether a model may be trusted: `evaluators` and `simulated-users`."""

import sys
from pathlib import Path

import click

from oloproof.cli import options


@click.group(epilog="Example: oloproof evaluators validate helpful")
def evaluators() -> None:
    """See how well each judge agrees with people."""


@evaluators.command("list", epilog="Example: oloproof evaluators list")
@options.config
@options.as_json
def list_(config: Path | None, as_json: bool) -> None:
    """List the evaluators, and which are validated."""
    from oloproof.cli.output import print_json
    from oloproof.jobs.project import Project
    from oloproof.jobs.trust import standings
    from oloproof.report.screen import Screen
    from oloproof.report.trust import show_standings, standing_document

    with Project(config) as project:
        found = standings(project)
    if as_json:
        print_json({"evaluators": [*map(standing_document, found)]})
    else:
        show_standings(Screen(sys.stdout), found)


@evaluators.command(epilog="Example: oloproof evaluators validate helpful")
@click.argument("criterion")
@options.config
@click.option(
    "--by",
    metavar="NAME",
    expose_value=False,
    help="Ignored. It is accepted so that older scripts still work.",
)
@options.as_json
def validate(criterion: str, config: Path | None, as_json: bool) -> None:
    """Show how well a judge agrees with people's labels, and where they differ."""
    from oloproof.cli.output import print_json
    from oloproof.jobs.project import Project
    from oloproof.jobs.trust import standing_of
    from oloproof.report.screen import Screen
    from oloproof.report.trust import show_standing, standing_document

    with Project(config) as project:
        standing, earlier = standing_of(project, criterion)
    if as_json:
        tuning = {"agreeing": sum(row.agrees for row in earlier), "labelled": len(earlier)}
        print_json(standing_document(standing) | {"on_earlier_labels": tuning})
    else:
        show_standing(Screen(sys.stdout), standing, earlier)


@click.command("simulated-users", epilog="Example: oloproof simulated-users latest~1 --real latest")
@options.stored("name", "RUN")
@options.config
@click.option("--real", metavar="RUN", help="A run of logged chats to compare it with.")
@options.as_json
def simulated_users(name: str, config: Path | None, real: str | None, as_json: bool) -> None:
    """Show how realistic a simulated user is, and how long its conversations are."""
    from oloproof.cli.output import print_json
    from oloproof.jobs import trust
    from oloproof.jobs.project import Project
    from oloproof.report.screen import Screen
    from oloproof.report.trust import shape_document, show_simulated_users, validation_document

    with Project(config) as project:
        # Real chats are replayed by a config of their own, so the two runs are of two suites.
        run = project.run(name, any_suite=real is not None)
        found, simulated, logged = trust.simulated_users(
            project, run, project.run(real, any_suite=True) if real else None
        )
    if as_json:
        shapes = {
            "simulated": shape_document(simulated),
            "logged": logged and shape_document(logged),
        }
        print_json({"run_id": run.id, "realism": validation_document(found)} | shapes)
    else:
        show_simulated_users(Screen(sys.stdout), run, found, simulated, logged)


COMMANDS = (evaluators, simulated_users)
