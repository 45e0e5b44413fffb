"""People's verdicts: `labels export`, `labels import` and `review`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oloproof.cli import options

if TYPE_CHECKING:
    from oloproof.core.labels import Draw

_criterion = click.option(
    "--criterion",
    required=True,
    metavar="C",
    help="A judge's criterion, or simulated_user_realistic.",
)
_seed = click.option(
    "--seed", type=int, help="The seed of the random sample. Another seed gives another sample."
)
_by = click.option("--by", metavar="NAME", help="Who gave the labels.")


@click.group(
    epilog="Example: oloproof labels export latest --criterion helpful --sample 50 --out s.csv"
)
def labels() -> None:
    """Have people label a random sample, in a spreadsheet."""


@labels.command(
    epilog="Example: oloproof labels export latest --criterion helpful --sample 50 --out s.csv"
)
@options.stored("name", "RUN")
@options.config
@_criterion
@click.option(
    "--sample", "size", type=click.IntRange(1), required=True, metavar="N", help="How many to draw."
)
@_seed
@click.option(
    "--local",
    is_flag=True,
    expose_value=False,
    help="Ignored. It is accepted so that older scripts still work.",
)
@options.output_file("--out", "The CSV sheet to write.", required=True)
def export(
    name: str, config: Path | None, criterion: str, size: int, seed: int | None, out: Path
) -> None:
    """Write a random sample of a run to a sheet, without the judge's verdicts."""
    from oloproof.cli.output import write_file
    from oloproof.core.values import count
    from oloproof.jobs.labelling import sample_of, spare_unimported
    from oloproof.jobs.project import Project
    from oloproof.labels.sheet import choices, to_sheet, verdict_column

    with Project(config) as project:
        spare_unimported(project, out)
        project.note_outputs(out)
        draw, question, shown, reissued = sample_of(
            project, project.run(name), criterion, size, seed
        )
    write_file(out, to_sheet(draw, question, shown))
    remark = ", the same draw as before" if reissued else ""
    remark += ", which is all there are" if len(shown) < size else ""
    click.echo(f"Wrote {count(len(shown), 'row')} to {out}{remark}.")
    click.echo(f"In every row's `{verdict_column(draw)}`, write {choices(draw)}.")
    click.echo(f"A row left blank counts against. Then: oloproof labels import {out}")


@labels.command("import", epilog="Example: oloproof labels import s.csv --by Ada")
@click.argument(
    "sheet", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@options.config
@_by
def import_(sheet: Path, config: Path | None, by: str | None) -> None:
    """Read the labels from a filled sheet. If any row is wrong, none is imported."""
    from oloproof.core.values import count
    from oloproof.jobs.labelling import import_sheet
    from oloproof.jobs.project import Project
    from oloproof.jobs.trust import validation_after
    from oloproof.labels.file import NAME, read_labels
    from oloproof.report.screen import Screen
    from oloproof.report.trust import show_validation

    screen = Screen(sys.stdout)
    with Project(config) as project:
        found, new = import_sheet(project, sheet, by)
        known = f"; {len(found) - new} were there already" if new < len(found) else ""
        screen.line(
            f"Imported {count(new, 'label')} into {NAME}{known}. Commit it, so that CI has them."
        )
        ids = {label.draw for label in found}
        for draw in {d.subject: d for d in read_labels(project.root).draws if d.id in ids}.values():
            show_validation(screen, draw.criterion, validation_after(project, draw))


@click.command(epilog="Example: oloproof review latest --criterion helpful")
@options.stored("name", "RUN")
@options.config
@_criterion
@click.option(
    "--sample",
    "size",
    type=click.IntRange(1),
    metavar="N",
    help="How many cases to sample. By default it continues the last sample, or takes 30.",
)
@_seed
@_by
def review(
    name: str,
    config: Path | None,
    criterion: str,
    size: int | None,
    seed: int | None,
    by: str | None,
) -> None:
    """Label a random sample in the terminal.

    Press one key for each case. You can stop at any time, and continue later.
    """
    from oloproof.core.labels import Label
    from oloproof.core.runs import timestamp
    from oloproof.jobs.labelling import sample_of
    from oloproof.jobs.project import Project
    from oloproof.jobs.trust import validation_after
    from oloproof.labels.file import NAME, append_labels, read_labels
    from oloproof.labels.sheet import UNNAMED
    from oloproof.report.cases import show_for_review
    from oloproof.report.screen import Screen
    from oloproof.report.trust import show_validation

    screen = Screen(sys.stdout)
    with Project(config) as project:
        draw, question, shown, _ = sample_of(project, project.run(name), criterion, size, seed)
        known = read_labels(project.root)
        done = known.verdicts(known.draws_of(draw.subject))
        screen.line(
            "Once you start, each unlabelled case counts as a disagreement until you label it."
        )
        for number, (row, texts) in enumerate(zip(draw.rows, shown, strict=True), 1):
            if row.content in done:
                continue
            show_for_review(screen, f"{number} of {len(shown)}: {row.case}", texts, question)
            if (verdict := _ask(draw)) == "q":
                break
            if not isinstance(verdict, str):
                append_labels(
                    project.root,
                    [Label(draw.id, row.content, verdict, by or UNNAMED, "", timestamp())],
                )
        screen.line(f"\nLabels are kept in {NAME}. Commit it, so that CI has them.")
        show_validation(screen, criterion, validation_after(project, draw))


def _ask(draw: Draw) -> bool | float | str:
    """A verdict, "s" to skip or "q" to stop."""
    from oloproof.labels.sheet import choices, read_verdict

    keys = "a, b, t tie" if draw.pairs else choices(draw) if draw.range else "y pass, n fail"
    while True:
        click.echo(f"{keys}, s skip, q quit: ", nl=False)
        try:
            if draw.range and not (draw.pairs and sys.stdin.isatty()):
                key = sys.stdin.readline() or "q"
            elif sys.stdin.isatty():
                click.echo(key := click.getchar())
            else:
                key = next((k for k in iter(lambda: sys.stdin.read(1), "") if k.strip()), "q")
        except (KeyboardInterrupt, EOFError):
            return "q"
        key = key.strip().lower()
        if key in ("s", "q"):
            return key
        if (verdict := read_verdict({"p": "y", "f": "n"}.get(key, key), draw)) is not None:
            return verdict


COMMANDS = (labels, review)
