"""A terminal or a pipe. Users' text is only ever text here: no markup, and no escape codes."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from oloproof.core.rules import State
from oloproof.policy.decision import Action

if TYPE_CHECKING:
    from rich.table import Table

STYLES = {
    State.PASS: "green",
    State.FAIL: "red",
    State.INSUFFICIENT_EVIDENCE: "yellow",
    State.MANUAL_REVIEW: "magenta",
    Action.ALLOW: "bold green",
    Action.WARN: "bold yellow",
    Action.BLOCK: "bold red",
}

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_ENDLESS = 10_000


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True
        discard(self.file)  # type: ignore[arg-type]


def discard(stream: TextIO) -> None:
    """Send a stream to /dev/null once its reader has left, or Python would complain at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Screen:
    """Prints lines and tables.

    Off a terminal nothing is wrapped or cut, so that scripts can match whole lines.
    """

    def __init__(self, stream: TextIO) -> None:
        self.is_terminal = stream.isatty()
        self.console = _Console(
            file=stream,
            width=None if self.is_terminal else _ENDLESS,
            markup=False,
            emoji=False,
            highlight=False,
        )

    def line(self, text: str | Text = "", style: str = "", indent: int = 0) -> None:
        body = Text(printable(text), style) if isinstance(text, str) else text
        if self.is_terminal:
            parts = body.wrap(self.console, max(20, self.console.width - indent))
        else:
            parts = body.split(allow_blank=True)
        for part in parts:
            part.rstrip()
        self.console.print(
            Text("\n").join(Text(" " * indent) + part for part in parts), soft_wrap=True
        )

    def rule(self) -> None:
        """A line that parts one report from the next."""
        self.line("─" * min(self.console.width, 100), "dim")

    def labelled(self, label: str, text: Text) -> None:
        """Text beside a label, with its later lines indented as far as its first."""
        width = max(20, self.console.width - len(label))
        first, *rest = text.wrap(self.console, width) or [Text()]
        self.line(Text.assemble((label, "dim"), first))
        for line in rest:
            self.line(line, indent=len(label))

    def raw(self, text: str) -> None:
        """A line that needs no layout. User code may print a great many."""
        try:
            print(printable(text), file=self.console.file, flush=True)
        except BrokenPipeError:
            self.console.on_broken_pipe()

    def show(self, renderable: RenderableType) -> None:
        self.console.print(renderable)

    def wide_table(
        self, headers: Sequence[str], rows: Sequence[Sequence[str]], repeated: int
    ) -> None:
        """Split into as many tables as the terminal needs, each with the first few columns."""
        widths = [max(map(cell_len, column)) + 3 for column in zip(headers, *rows, strict=True)]
        parts: list[list[int]] = [[*range(repeated)]]
        for index in range(repeated, len(headers)):
            if (
                len(parts[-1]) > repeated
                and sum(widths[n] for n in (*parts[-1], index)) >= self.console.width
            ):
                parts.append([*range(repeated)])
            parts[-1].append(index)
        for part in parts:
            self.table([headers[n] for n in part], ([row[n] for n in part] for row in rows))

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[str | Text]], lines: bool = False
    ) -> None:
        self.show(table(headers, rows, lines))


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str | Text]], lines: bool = False
) -> "Table":
    from rich.table import Table

    made = Table(show_lines=lines)
    for header in headers:
        made.add_column(Text(one_line(header)), overflow="fold")
    for row in rows:
        made.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    return made
