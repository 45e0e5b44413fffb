"""A run, a gate or a comparison in the terminal. The decision comes last, where the eye rests."""

from rich.text import Text

from oloproof.core.rules import State
from oloproof.core.runs import Run
from oloproof.core.values import count
from oloproof.policy.assessment import Assessment, Comparison
from oloproof.report import borrowing, figures, rows, sentences
from oloproof.report.confusion import confusions
from oloproof.report.method_notes import method_notes
from oloproof.report.screen import STYLES, Screen, one_line

_MOST_ERRORS = 8
_MOST_CLASSES = 6


def show_run(screen: Screen, assessment: Assessment, *, every_rule: bool = False) -> None:
    show_evidence(screen, assessment)
    if assessment.comparison is not None:
        screen.line()
        _show_differences(screen, assessment, assessment.comparison)
    _show_decision(screen, assessment, every_rule)


def show_evidence(screen: Screen, assessment: Assessment) -> None:
    run = assessment.run
    _show_heading(screen, run)
    for grid in rows.slice_grids(assessment):
        screen.table(*grid)
    if run.slices and run.metrics:
        screen.line(rows.slice_note(assessment), "dim")
    for title, grid, _, _ in confusions(assessment, _MOST_CLASSES):
        screen.line(f"{title}:")
        screen.table(*grid)
    if assessment.measured.queries:
        screen.table(*rows.metrics_grid(assessment))
    for note in method_notes(assessment):
        screen.line(note)
    _show_accounts(screen, run)


def show_comparison(screen: Screen, assessment: Assessment) -> None:
    if assessment.comparison is None:
        _show_heading(screen, assessment.run)
    else:
        _show_differences(screen, assessment, assessment.comparison)
    _show_decision(screen, assessment, every_rule=False)


def show_build(screen: Screen, run: Run) -> None:
    _show_heading(screen, run)
    _show_accounts(screen, run)
    if run.stopped_by:
        screen.line(f"{sentences.unfinished(run)} All that finished is kept.", "red")
    elif run.errors:
        screen.line(f"Next: `oloproof inspect {run.id} --failures` shows what went wrong.")


def _show_heading(screen: Screen, run: Run) -> None:
    screen.line(f"Run {run.id} [{figures.status(run)}]", "bold")
    system = " ".join(filter(None, (run.system, run.system_version, run.variant)))
    facts = [
        run.project,
        system + (f" at {run.baseline_ref}" if run.baseline_ref else ""),
        count(run.cases, "case"),
    ]
    screen.line(one_line(" · ".join([*facts, figures.duration(run.seconds)])), "dim")


def _show_accounts(screen: Screen, run: Run) -> None:
    for line in (sentences.cache_line(run), *sentences.spend_lines(run)):
        screen.line(line)
    for warning in run.warnings:
        screen.line(f"Note: {warning}", "yellow")
    _show_errors(screen, run, "Errors")


def _show_errors(screen: Screen, run: Run, title: str) -> None:
    if run.errors:
        screen.line(f"{title}:", "bold red")
    for group in run.errors[:_MOST_ERRORS]:
        screen.line(sentences.error_line(group), "red", indent=2)
        screen.line(
            f"{group.hint} First seen in the case {one_line(group.example)}.".strip(), indent=4
        )
    if rest := run.errors[_MOST_ERRORS:]:
        screen.line(f"and {count(sum(group.cases for group in rest), 'more error')}", indent=2)


def _show_differences(screen: Screen, assessment: Assessment, comparison: Comparison) -> None:
    screen.line(f"Comparison {comparison.id}", "bold")
    screen.line(
        f"candidate {assessment.run.id} against baseline {rows.baseline_name(comparison)}", "dim"
    )
    built_together = (
        comparison.baseline.baseline_ref and assessment.run.baseline == comparison.baseline.id
    )
    for line in (
        sentences.call_lines(comparison.baseline, " in the baseline") if built_together else ()
    ):
        screen.line(line, "dim")
    for line in rows.changes_lines(comparison):
        screen.line(line, "dim")
    for line, under in rows.difference_lines(assessment, comparison):
        screen.line(line)
        for each in under:
            screen.line(each, indent=4)
    for note in rows.comparison_notes(comparison):
        screen.line(note, "yellow")
    _show_errors(screen, comparison.baseline, "Errors in the baseline")


def _show_decision(screen: Screen, assessment: Assessment, every_rule: bool) -> None:
    decision = assessment.decision
    rulings = decision.rulings if decision else ()
    if paired := [ruling for ruling in rulings if ruling.rule.kind.compares]:
        screen.line("Comparison rules:")
        for ruling in paired:
            rule, state = ruling.rule, (ruling.state, STYLES[ruling.state])
            words = (
                f"{rule.id}  {rule.metric}  {rule.kind}  ",
                state,
                f"  {', '.join(ruling.reasons)}",
            )
            screen.line(Text.assemble(*words), indent=2)
    if own := [ruling for ruling in rulings if not ruling.rule.kind.compares]:
        grid = rows.rules_grid(own)
        screen.table(
            grid.headers, ([a, b, Text(s, STYLES[State(s)]), c] for a, b, s, c in grid.rows)
        )
    for note in assessment.notes:
        screen.line(note, "yellow")
    screen.line(rows.gate_line(assessment), STYLES[decision.action] if decision else "bold")
    for ruling in rulings:
        if every_rule or ruling.state != State.PASS:
            screen.line(f"{ruling.rule.id}: {ruling.state} ({', '.join(ruling.reasons)})")
        if ruling.state != State.PASS:
            screen.line(sentences.why(assessment, ruling), indent=2)
    if borrowed := assessment.borrowed:
        screen.line(one_line(borrowing.findings(borrowed)), "yellow")
        for advice, lines in borrowing.remedies(borrowed):
            screen.line(advice)
            for line in lines:
                screen.raw(f"  {line}")
    if not assessment.run.is_decidable:
        screen.line(sentences.unfinished(assessment.run))
    if step := sentences.next_step(assessment):
        screen.line(step)
