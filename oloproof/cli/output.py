"""Where a command's results go."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oloproof.errors import OloproofError
from oloproof.policy.assessment import Assessment
from oloproof.report.progress import Narrator
from oloproof.report.screen import Screen

if TYPE_CHECKING:
    from oloproof.experiments.ranking import Ranking


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2), flush=True)


def watcher(beside: Narrator | None = None) -> Narrator:
    """What follows a build on stderr: the live view, if that is a terminal."""
    screen = Screen(sys.stderr)
    if not screen.is_terminal:
        return Narrator(screen)
    from oloproof.report.live import LiveView

    return LiveView(screen, beside if isinstance(beside, LiveView) else None)


def write_reports(result: Assessment | Ranking, junit: Path | None, markdown: Path | None) -> None:
    if junit is not None:
        from oloproof.report import junit as xml

        write_file(
            junit,
            xml.junit(result) if isinstance(result, Assessment) else xml.ranking_junit(result),
        )
    if markdown is not None:
        from oloproof.report import markdown as text

        write_file(
            markdown,
            text.markdown(result)
            if isinstance(result, Assessment)
            else text.ranking_markdown(result),
        )


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    except OSError as error:
        raise OloproofError(f"cannot write {path}: {error.strerror}. Name another file.") from None


def stream_json(document: dict[str, Any], key: str, items: Iterable[Any]) -> None:
    """`document` with `items` as a list under `key`, never holding them all at once."""
    print(json.dumps(document | {key: []}, indent=2).removesuffix("]\n}"), end="")
    for number, item in enumerate(items):
        print(("," if number else ""), json.dumps(item), sep="\n    ", end="")
    print("\n  ]\n}", flush=True)
