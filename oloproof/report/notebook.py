"""A run as a few plain HTML tables, for a notebook to style."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import islice

from oloproof.core.details import CaseDetail
from oloproof.core.rules import State
from oloproof.core.values import as_text, count
from oloproof.policy.assessment import Assessment
from oloproof.report import rows, sentences
from oloproof.report.case_words import both_ends, findings, output_text
from oloproof.report.screen import printable

_MOST_FAILURES = 5


def result_html(assessment: Assessment, failures: Iterable[CaseDetail]) -> str:
    # MathJax would otherwise typeset the text between two dollar signs.
    body = "".join(_parts(assessment, [*islice(failures, _MOST_FAILURES + 1)]))
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _parts(assessment: Assessment, failures: list[CaseDetail]) -> Iterator[str]:
    run, comparison = assessment.run, assessment.comparison
    rulings = [*assessment.decision.rulings] if assessment.decision else []
    yield _tag("h4", rows.gate_line(assessment))
    yield _tag("p", f"{run.project} · {count(run.cases, 'case')} · {run.id}")
    if assessment.measured.queries:
        yield _table(rows.metrics_grid(assessment))
    if rulings:
        yield _table(rows.rules_grid(rulings))
    lines = [] if run.is_decidable else [sentences.unfinished(run)]
    lines += [
        f"{r.rule.id}: {sentences.why(assessment, r)}" for r in rulings if r.state != State.PASS
    ]
    if comparison is not None:
        for line, under in rows.difference_lines(assessment, comparison):
            lines.append("; ".join([line, *under]))
    lines += [*map(sentences.error_line, run.errors[:5]), *assessment.notes, *run.warnings]
    yield from (_tag("p", line) for line in (*lines, *sentences.call_lines(run)))
    if failures:
        listed = [
            [d.case.id, as_text(d.case.input), output_text(d), "; ".join(findings(d, True))]
            for d in failures[:_MOST_FAILURES]
        ]
        yield _table(rows.Grid(["Failed case", "Input", "Output", "Why"], listed))
    if failures[_MOST_FAILURES:]:
        yield _tag("p", "More cases failed. failures() and to_pandas() have them all.")


def _tag(name: str, text: str) -> str:
    return f'<{name} style="text-align: left">{escape(printable(text))}</{name}>'


def _table(grid: rows.Grid) -> str:
    head = "".join(_tag("th", header) for header in grid.headers)
    lines = ("".join(_tag("td", both_ends(cell)) for cell in row) for row in grid.rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
