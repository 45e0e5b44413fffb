"""A draw as a CSV sheet, and the sheet back again as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from oloproof.config.dataset.source import Source
from oloproof.config.dataset.table import table_rows
from oloproof.core.labels import Draw, Label, Labels
from oloproof.core.runs import timestamp
from oloproof.core.values import brief, parse_json
from oloproof.errors import ConfigError, Problems

VERDICTS = {
    **dict.fromkeys(("pass", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("fail", "no", "n", "false", "0"), False),
}
PREFERENCES = {"a": 1.0, "b": -1.0, **dict.fromkeys(("tie", "t", "same", "neither"), 0.0)}
UNNAMED = "unnamed"
_LONGEST_CELL = 32_000  # A spreadsheet breaks a longer one across rows.


def row_id(content: str) -> str:
    """The id of a sheet's row.

    It starts with letters, so that no spreadsheet reads it as a number.
    """
    return f"row_{content[:16]}"


def verdict_column(draw: Draw) -> str:
    return "better" if draw.pairs else "score" if draw.range else "passed"


def to_sheet(draw: Draw, question: str, shown: Iterable[dict[str, str]]) -> str:
    """Write a draw as CSV.

    `shown` has, for each row, what its reader sees. The judge's verdict is never among it.
    """
    rows = [
        {"row_id": row_id(row.content), "scenario_id": row.case, "question": question}
        | texts
        | {
            **({} if draw.pairs else {"passed": ""}),
            verdict_column(draw): "",
            "labelled_by": "",
            "note": "",
        }
        | {"run_id": draw.run_id, "criterion": draw.criterion, "draw_id": draw.id}
        for row, texts in zip(draw.rows, shown, strict=True)
    ]
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    columns = [n for n in names if n not in ("metadata", "artifacts") or any(r[n] for r in rows)]
    sheet = io.StringIO("\ufeff")  # Without the mark, Excel misreads every accent.
    sheet.seek(1)
    csv.writer(sheet).writerows(
        [columns, *([_inert(row.get(name, "")) for name in columns] for row in rows)]
    )
    return sheet.getvalue()


def _inert(text: str) -> str:
    """A cell that a spreadsheet shows as text, and never runs as a formula."""
    if len(text) > _LONGEST_CELL:
        text = text[:_LONGEST_CELL] + "… (cut; `oloproof inspect --case` has all of it)"
    quote = "'" if re.match(r"\s*[=+@-]|[\t\r]", text) else ""
    return quote + text.replace("\0", "")


def from_sheet(path: Path, known: Labels, by: str | None) -> list[Label]:
    """The filled rows. If any is wrong, it raises for them all."""
    source = Source((path,), "utf-8-sig", {}, "In the spreadsheet, save it as CSV UTF-8.")
    with source.open() as file:
        header = next((line for line in file if re.search(r"(?i)row.id", line)), "")
    column = "better" if "better" in header.lower() else "passed"
    source = source._replace(mapping={"input": ["row_id", "draw_id"], "expected": column})
    draws = {draw.id.lower(): draw for draw in known.draws}
    problems, found = Problems(), dict[tuple[str, str], Label]()
    for line, row in table_rows(source, also=("score", "labelled_by", "note")):
        with problems.collect():
            if isinstance(row, ConfigError):
                raise row
            label = _label(source, line, row, draws, by)
            if (
                label
                and found.setdefault((label.content, label.by), label).verdict != label.verdict
            ):
                raise source.error(line, "this row is given twice, with two verdicts", "Keep one.")
    problems.raise_any()
    return [*found.values()]


def _label(
    source: Source, line: int, row: dict[str, str], draws: dict[str, Draw], by: str | None
) -> Label | None:
    if not (text := (row.get("score") or row.get("better") or row.get("passed", "")).strip()):
        return None
    draw = draws.get(row["draw_id"].strip().lower())
    if draw is None:
        hint = "Import it where it was exported, or pull that oloproof.labels.jsonl first."
        raise source.error(line, f"the draw {brief(row['draw_id'])} is not known here", hint)
    content = next(
        (r.content for r in draw.rows if row_id(r.content) == row["row_id"].strip().lower()), None
    )
    if content is None:
        hint = "Only drawn rows count. Leave row_id and draw_id as they were exported."
        raise source.error(line, f"the row {brief(row['row_id'])} is not in that draw", hint)
    if (verdict := read_verdict(text, draw)) is None:
        raise source.error(
            line, f"{brief(text)} is no verdict", f"Write {choices(draw)}, or leave it blank."
        )
    name = row.get("labelled_by", "").strip() or by or UNNAMED
    return Label(draw.id, content, verdict, name, row.get("note", "").strip(), timestamp())


def read_verdict(text: str, draw: Draw) -> bool | float | None:
    if draw.pairs:
        return PREFERENCES.get(text.strip().lower())
    if (span := draw.range) is None:
        return VERDICTS.get(re.sub(r"(?<=^[01])[.,]0+$", "", text.strip().lower()))
    score = parse_json(re.sub(r",(?=\d\d?$)", ".", text.strip()))
    return float(score) if type(score) in (int, float) and span[0] <= score <= span[1] else None


def choices(draw: Draw) -> str:
    if draw.pairs:
        return "A, B or tie"
    if draw.range is None:
        return "pass or fail (or yes/no, true/false, 1/0)"
    return "a score from {:g} to {:g}".format(*draw.range)
