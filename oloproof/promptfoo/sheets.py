"""Tests in a CSV file, with their `__expected` columns."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oloproof.config.text import read_text, shown
from oloproof.errors import ConfigError, Problem
from oloproof.promptfoo.nodes import FILE, Node, is_script

# A cell that starts with any other word is a literal answer.
_TYPES = """
    equals contains icontains contains-any contains-all icontains-any icontains-all starts-with
    regex is-json contains-json similar latency cost llm-rubric factuality python javascript
    levenshtein
    word-count is-sql contains-sql is-xml contains-xml is-html contains-html is-refusal rouge-n bleu
    gleu meteor perplexity perplexity-score classifier moderation answer-relevance context-recall
    context-relevance context-faithfulness model-graded-closedqa model-graded-factuality g-eval ruby
    webhook select-best finish-reason is-valid-openai-tools-call is-valid-openai-function-call
    is-valid-function-call guardrails pi max-score conversation-relevance tool-call-f1
""".split()  # noqa: SIM905
_CELL = re.compile(rf"(not-)?({'|'.join(_TYPES)})(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_PREFIXES = {"fn": "javascript", "eval": "javascript", "javascript": "javascript"}
_PREFIXES |= {"grade": "llm-rubric", "llm-rubric": "llm-rubric", "python": "python"}
_THRESHOLDS = {"similar": 0.8, "cost": 0.75, "latency": 0.75}
_HEADER = re.compile(r'(?i)(^|[,;\t])[ "]*__expected')
_TITLE_LINES = 20


def sheet_tests(path: Path, home: Path) -> Iterator[Node]:
    lines = io.StringIO(read_text(path), newline="").readlines()
    skipped = next((n for n, each in enumerate(lines[:_TITLE_LINES]) if _HEADER.search(each)), 0)
    header = next(filter(str.strip, lines[skipped:]), "")
    separator = next((each for each in ",;\t" if each in header), ",")
    reader = csv.reader(lines[skipped:], delimiter=separator)
    columns: list[str] = []
    line = skipped + 1
    for cells in reader:
        if not columns:
            columns = [*map(_column, cells)] if any(cells) else []
        elif any(map(str.strip, cells)):
            if any(cells[len(columns) :]):
                message = f"the row has {len(cells)} cells, and the header has {len(columns)}"
                raise ConfigError(Problem(shown(path), line, message))
            row = dict(zip(columns, [*cells, *[""] * len(columns)], strict=False))
            yield Node(_test(row), path, home, {(): line})
        line = skipped + reader.line_num + 1


def _column(cell: str) -> str:
    """A header cell. The names of promptfoo's own columns may be in any letter case."""
    name, colon, rest = cell.strip().partition(":")
    return (name.lower() if name.startswith("__") else name) + colon + rest


def _test(row: dict[str, str]) -> dict[str, Any]:
    filled = {name: cell.strip() for name, cell in row.items() if cell.strip()}
    asserts = [_assertion(cell) for name, cell in filled.items() if name.startswith("__expected")]
    variables = {name: cell for name, cell in row.items() if name and not name.startswith("__")}
    test: dict[str, Any] = {"vars": variables, "assert": asserts, "metadata": {}, "options": {}}
    for name, cell in filled.items():
        if name.startswith("__metadata:") and name.endswith("[]"):
            items = (each.replace("\\,", ",").strip() for each in re.split(r"(?<!\\),", cell))
            test["metadata"][name[11:-2]] = [*filter(None, items)]
        elif name.startswith("__metadata:"):
            test["metadata"][name[11:]] = cell
        elif name == "__metric":
            asserts[:] = [each | {"metric": cell} for each in asserts]
        elif setting := re.fullmatch(r"__config:__expected(\d*):threshold", name):
            number = int(setting[1] or 1)
            for each in asserts[number - 1 : number]:
                each["threshold"] = _number(cell)
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        elif name.startswith("__") and not name.startswith("__expected"):
            test[name[2:]] = _number(cell) if name == "__threshold" else cell
    return test


def _assertion(cell: str) -> dict[str, Any]:
    prefix, colon, code = cell.partition(":")
    if colon and prefix in _PREFIXES:
        return {"type": _PREFIXES[prefix], "value": code.strip()}
    if cell.startswith(FILE) and is_script(cell):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    if not (match := _CELL.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    negation, kind, threshold, value = match.groups()
    found: dict[str, Any] = {"type": f"{negation or ''}{kind}"}
    if value is not None:
        found["value"] = value.strip()
    if threshold or kind in _THRESHOLDS:
        found["threshold"] = float(threshold) if threshold else _THRESHOLDS[kind]
    return found


def _number(cell: str) -> float | str:
    """A cell that is not a number stays text, and is reported where it is used."""
    return float(cell) if re.fullmatch(r"\d*\.?\d+", cell) else cell
