"""`-v`, which every command takes: logs what oloproof is doing, on stderr."""

import click


def add_verbose_option(command: click.Command) -> None:
    """To the command, and to each command inside it."""
    command.params.append(
        click.Option(
            ["-v", "--verbose"],
            is_flag=True,
            expose_value=False,
            is_eager=True,
            callback=_start_logging,
            help="Log what oloproof is doing.",
        )
    )
    for inner in getattr(command, "commands", {}).values():
        add_verbose_option(inner)


def _start_logging(ctx: click.Context, param: click.Parameter, verbose: bool) -> None:
    """Only oloproof's own loggers speak. httpx's would show addresses, which may hold keys."""
    if not verbose:
        return
    import logging

    from oloproof.report.screen import printable

    class Printable(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return printable(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Printable("%(relativeCreated)6d ms %(name)s: %(message)s"))
    logger = logging.getLogger("oloproof")
    logger.handlers[:], logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
