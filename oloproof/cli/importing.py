"""`import`: a project from another tool's config."""

import shlex
import sys
from pathlib import Path

import click


@click.group("import", epilog="Example: oloproof import promptfoo promptfooconfig.yaml")
def import_() -> None:
    """Write a project from another tool's config."""


@import_.command(epilog="Example: oloproof import promptfoo promptfooconfig.yaml evals")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument(
    "folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path)
)
def promptfoo(file: Path, folder: Path | None) -> None:
    """Write a project from a promptfoo config, and list what was left out.

    DIR is the config's own folder by default. Nothing is overwritten, none of the config's code is
    run, and no model is called.
    """
    from oloproof.core.values import count
    from oloproof.jobs.scaffold import write_new
    from oloproof.promptfoo.project import import_config
    from oloproof.report.screen import Screen, one_line

    folder = file.parent if folder is None else folder
    imported, screen = import_config(file, folder), Screen(sys.stdout)
    write_new(imported.files, folder)
    for path in imported.files:
        screen.line(one_line(f"Wrote {path}"))
    variants = f" and {count(len(imported.variants), 'variant')}" if imported.variants else ""
    screen.line(f"Imported {count(imported.cases, 'case')}{variants}.")
    if imported.unfinished:
        screen.line(
            f"{count(imported.unfinished, 'case')} cannot pass yet. Each `todo` in cases.yaml "
            "names what was left out. Supply that, and then remove the `todo`.",
            "yellow",
        )
    if imported.variants:
        screen.line("promptfoo gated every variant. Here each `run` gates the one that you name.")
    go_there = "" if folder == Path() else f"cd {shlex.quote(str(folder))}, then "
    command = "oloproof run"
    if imported.variants:
        command += f" --variant {imported.variants[0]}, or oloproof experiment to rank them all"
    if imported.missing_function:
        command = f"write the function {imported.missing_function}, then {command}"
    screen.line(one_line(f"Next: {go_there}{command}"))
    screen.line("Left out, or changed:" if imported.omissions else "Nothing was left out.", "bold")
    for each in imported.omissions:
        screen.line(one_line(f"{each}."), indent=2)


COMMANDS = (import_,)
