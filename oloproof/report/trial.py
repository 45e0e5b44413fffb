"""`try` in the terminal: each input, its answer and its verdicts, beside what they were before."""

from rich.text import Text

from oloproof.core.details import CaseDetail, Stored, items_of, went_wrong
from oloproof.core.records import Status
from oloproof.core.trials import Trial, has_passed, has_verdict, is_unfinished
from oloproof.core.values import as_text
from oloproof.report import sentences
from oloproof.report.case_words import both_ends, output_text, reason_of, verdict_word
from oloproof.report.cases import marked, show_items
from oloproof.report.documents import Document, case_document, run_document
from oloproof.report.screen import Screen, one_line, printable

_LONGEST_TEXT = 3000
_LABEL_WIDTH = 10


def show_trial(screen: Screen, trial: Trial) -> None:
    run = trial.run
    for detail in trial.details:
        _show_case(screen, trial, detail)
        screen.line()
    for warning in run.warnings:
        screen.line(f"Note: {warning}", "yellow")
    for hint in dict.fromkeys(group.hint for group in run.errors if group.hint):
        screen.line(hint, "yellow")
    for line in (sentences.cache_line(run), *sentences.spend_lines(run)):
        screen.line(line, "dim")
    if run.stopped_by:
        screen.line(f"It did not finish: {run.stopped_by}. All that finished is kept.", "red")
    else:
        screen.line(_summary(trial), "bold red" if trial.exit_code else "bold green")


def trial_document(trial: Trial) -> Document:
    whole = run_document(trial.run)
    kept = ("project", "variant", "stopped_by", "spent", "saved", "model_calls", "warnings")
    results = []
    for detail in trial.details:
        before = trial.earlier.get((detail.case.id, detail.replicate))
        extra = {"passed": has_passed(detail), "before": before and case_document(before)}
        results.append(case_document(detail) | extra)
    return {key: whole[key] for key in kept} | {"exit_code": trial.exit_code, "results": results}


def _show_case(screen: Screen, trial: Trial, detail: CaseDetail) -> None:
    case, execution = detail.case, detail.execution
    before = None if is_unfinished(detail) else trial.earlier.get((case.id, detail.replicate))
    name = one_line(case.id) + (f" #{detail.replicate}" if trial.run.replicates > 1 else "")
    since = "the latest run" if case.id in trial.from_a_run else "the last try"
    change = f"  {_change(before, detail)} {since}" if before else ""
    screen.line(Text.assemble((name, "bold"), "  ", _state(detail), (change, "dim")))
    _field(screen, "input", as_text(case.input))
    if case.expected_digest:
        _field(screen, "expected", as_text(case.expected))
    if before is not None and output_text(before) != output_text(detail):
        old, new = marked(output_text(before), output_text(detail))
        _field(screen, "before", old)
        _field(screen, "answer", new)
    else:
        _field(screen, "answer", output_text(detail))
    if went_wrong(execution.cell):
        _field(screen, "error", execution.payload.detail.rstrip() or execution.payload.note)
        return
    for criterion, stored in detail.judgments.items():
        screen.line(
            _verdict(criterion, stored, before and before.judgments.get(criterion)), indent=2
        )
        show_items(screen, stored, 4)


def _state(detail: CaseDetail) -> Text:
    if is_unfinished(detail):
        return Text("not finished", "yellow")
    if not has_passed(detail):
        cells = [detail.execution.cell, *(stored.cell for stored in detail.judgments.values())]
        has_failed = any(cell.value is False for cell in cells)
        return Text("FAIL", "bold red") if has_failed else Text("ERROR", "bold red")
    return Text("PASS", "bold green") if has_verdict(detail) else Text("no verdict", "yellow")


def _change(before: CaseDetail, now: CaseDetail) -> str:
    if has_passed(before) != has_passed(now):
        return "fixed since" if has_passed(now) else "broken since"
    sides = [
        (output_text(each), {name: s.cell.value for name, s in each.judgments.items()})
        for each in (before, now)
    ]
    return "the same as in" if sides[0] == sides[1] else "changed since"


def _verdict(criterion: str, stored: Stored, before: Stored | None) -> Text:
    word, reason = verdict_word(stored), "" if items_of(stored) else reason_of(stored)
    if stored.cell.status == Status.NOT_APPLICABLE:
        word, reason = "not checked", "the case lacks what it reads, or its `where` leaves it out"
    elif before is not None and verdict_word(before) != word:
        word = f"{verdict_word(before)} → {word}"
    style = "red" if went_wrong(stored.cell) else "green" if stored.cell.value is True else ""
    why = f"  {printable(both_ends(reason, _LONGEST_TEXT))}" if reason else ""
    return Text.assemble(f"{criterion}: ", (word, style), why)


def _field(screen: Screen, label: str, value: str | Text) -> None:
    text = Text(printable(both_ends(value, _LONGEST_TEXT))) if isinstance(value, str) else value
    screen.labelled(f"  {label}:".ljust(_LABEL_WIDTH + 2), text)


def _summary(trial: Trial) -> str:
    if not trial.details:
        return "None of those cases failed in the latest run, so there is nothing to try."
    passing = [detail for detail in trial.details if has_passed(detail)]
    judged = sum(map(has_verdict, passing))
    parts = [f"{judged:,} of {len(trial.details):,} passed"]
    if len(passing) > judged:
        parts.append(f"{len(passing) - judged:,} had no pass or fail verdict")
    pairs = [(trial.earlier.get((d.case.id, d.replicate)), has_passed(d)) for d in trial.details]
    moved = [now for before, now in pairs if before and has_passed(before) != now]
    if moved:
        parts.append(f"{sum(moved):,} fixed and {moved.count(False):,} broken")
    return f"{'; '.join(parts)}. No gate was decided."
