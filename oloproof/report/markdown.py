"""An assessment for a pull request comment or a job summary: the decision first, and short."""

import re
from collections.abc import Iterator, Sequence

from oloproof.core.rules import State
from oloproof.experiments.ranking import Ranking
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Action
from oloproof.report import borrowing, figures, rows, sentences, suites
from oloproof.report import ranking as ranked
from oloproof.report.confusion import confusions
from oloproof.report.method_notes import method_notes
from oloproof.report.screen import one_line, printable
from oloproof.report.suites import SuiteOutcome

_MOST_SLICE_ROWS = 100
_MOST_CLASSES = 10
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")


def markdown(assessment: Assessment) -> str:
    return "\n\n".join(_blocks(assessment)) + "\n"


def suites_markdown(outcomes: Sequence[SuiteOutcome]) -> str:
    """A suite that allows is folded away, below those that do not."""
    blocks = [f"# {escaped(suites.headline(outcomes))}", _table(suites.suites_grid(outcomes))]
    for each in suites.worst_first(outcomes):
        title = f"## {escaped(each.label)}: "
        if each.assessment is None:
            lines = printable(each.error).split("\n")
            blocks += [
                f"{title}{each.word} (exit {each.exit_code})",
                "\n".join(f"    {x}" for x in lines),
            ]
            continue
        heading, *body = _blocks(each.assessment)
        if each.word == Action.ALLOW:
            body = ["<details><summary>Details</summary>", *body, "</details>"]
        blocks += [title + heading.removeprefix("## "), *body]
    return "\n\n".join(blocks) + "\n"


def ranking_markdown(ranking: Ranking) -> str:
    experiment = ranking.experiment
    blocks = [
        f"## {escaped(ranked.headline(ranking))}",
        f"`{experiment.id}` · {escaped(ranked.alerts_line(ranking))}",
    ]
    blocks += [
        f"**Alert**: {escaped(ranked.alert_line(a, experiment.baseline))}"
        for a in experiment.alerts
    ]
    if ranking.finished:
        notes = "\n".join(f"- {_prose(note)}" for note in ranked.ranking_notes(ranking))
        blocks += [_table(ranked.ranking_grid(ranking)), notes]
    return "\n\n".join(blocks) + "\n"


def escaped(text: str) -> str:
    """Users' text makes no link, image, tag, table cell or mention."""
    return _ACTIVE.sub(lambda m: f"\\{m[0]}" + ("\u200b" if m[0] == "@" else ""), one_line(text))


def _prose(text: str) -> str:
    """Our own sentence, whose backticks hold nothing but commands and checked names."""
    return "".join(
        part if re.fullmatch(r"`[\w .:+@-]+`", part) else escaped(part)
        for part in re.split(r"(`[\w .:+@-]+`)", text)
    )


def _blocks(assessment: Assessment) -> Iterator[str]:
    run, decision, comparison = assessment.run, assessment.decision, assessment.comparison
    yield f"## {rows.gate_line(assessment)}"
    yield (
        f"Project {escaped(run.project)} · `{run.id}` · {figures.status(run)} · {run.cases:,} cases"
    )
    if not run.is_decidable:
        yield escaped(sentences.unfinished(run))
    if decision and decision.rulings:
        yield _table(rows.rules_grid([*decision.rulings]))
        for ruling in decision.rulings:
            if ruling.state != State.PASS:
                yield f"**{escaped(ruling.rule.id)}**: {_prose(sentences.why(assessment, ruling))}"
    if assessment.borrowed:
        yield _prose(borrowing.findings(assessment.borrowed))
        for advice, lines in borrowing.remedies(assessment.borrowed):
            yield _prose(advice)
            if lines:
                yield "\n".join(f"    {line}" for line in lines)
    if comparison is not None:
        yield f"### Against {escaped(rows.baseline_name(comparison))}"
        yield from map(escaped, rows.changes_lines(comparison))
        for line, under in rows.difference_lines(assessment, comparison):
            yield "\n".join([f"- {escaped(line)}", *(f"  - {escaped(each)}" for each in under)])
        yield from map(_prose, rows.comparison_notes(comparison))
    if assessment.measured.queries:
        yield "### Metrics"
        yield _table(rows.metrics_grid(assessment))
    for title, grid, _, _ in confusions(assessment, _MOST_CLASSES):
        yield f"{escaped(title)}:"
        yield _table(grid)
    for grid in rows.slice_grids(assessment):
        shown = grid._replace(rows=grid.rows[:_MOST_SLICE_ROWS])
        title = f"Slices: the lowest {len(shown.rows)} of {len(grid.rows)}"
        yield f"<details><summary>{title}</summary>\n\n{_table(shown)}\n\n</details>"
    if run.errors:
        yield "### Errors"
        yield "\n".join(f"- {escaped(sentences.error_line(group))}" for group in run.errors[:10])
    notes = [*method_notes(assessment), *assessment.notes, *run.warnings]
    notes += [sentences.cache_line(run), *map(str.strip, sentences.spend_lines(run))]
    yield "\n".join(f"- {_prose(note)}" for note in notes)
    if step := sentences.next_step(assessment):
        yield _prose(step)


def _table(grid: rows.Grid) -> str:
    lines = [map(escaped, grid.headers), ["---"] * len(grid.headers)]
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in [*lines, *(map(escaped, r) for r in grid.rows)]
    )
