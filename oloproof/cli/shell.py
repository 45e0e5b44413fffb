"""Where every error becomes a message and an exit code. None of them may look like a decision."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from oloproof.cli.repeats import refuse_repeats
from oloproof.errors import ConfigError, Exit, OloproofError

_NO_MEMORY = (
    "Error: memory ran out. All that finished is kept. A .json or YAML dataset is read whole, so "
    "save a large one as JSONL."
)


class Shell(click.Group):
    """The top-level command. It turns each error into a message and an exit code."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeats(click.Context(command, ctx, name), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        if os.name != "posix":
            raise click.UsageError("oloproof needs Linux or macOS. On Windows, run it under WSL.")
        # Imports and builds make many objects and next to no cycles, so collecting is mostly waste.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        from oloproof.core.posix import STOP_SIGNALS

        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        for number in STOP_SIGNALS:
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        try:
            code = super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except OloproofError as error:
            code = complain(error)
        except (KeyboardInterrupt, click.Abort):
            code = _say("Interrupted. All that finished is kept.")
        except BrokenPipeError:
            from oloproof.report.screen import discard

            discard(sys.stdout)
            code = Exit.UNFINISHED
        except MemoryError:
            code = _say(_NO_MEMORY)
        except Exception as error:
            code = _say(f"Error: {unforeseen(error)}")
        ctx.exit(int(code or 0))


def complain(error: OloproofError) -> Exit:
    located = isinstance(error, ConfigError)
    _say(str(error) if located else f"Error: {error}")
    return error.exit_code


def unforeseen(error: Exception) -> str:
    """The message for an error that oloproof did not expect."""
    from oloproof.core.secrets import Secrets

    if os.environ.get("OLOPROOF_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)
    text = Secrets(os.environ).mask(f"{type(error).__name__}: {error}")
    if isinstance(error, OSError):
        return f"{text}. All that finished is kept; fix that and run again."
    return (
        f"oloproof itself failed ({text}). All that finished is kept. "
        "Run again with OLOPROOF_TRACEBACK=1, and report what it prints."
    )


def _say(text: str) -> Exit:
    from oloproof.report.screen import printable

    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)
    return Exit.UNFINISHED
