"""Why a gate blocked, as the message of a failed assertion or test."""

from collections.abc import Iterator, Sequence

from oloproof.core.details import CaseDetail
from oloproof.core.rules import State
from oloproof.policy.assessment import Assessment
from oloproof.policy.decision import Ruling
from oloproof.report import borrowing, rows, sentences
from oloproof.report.case_words import CELL_CHARACTERS, findings
from oloproof.report.screen import clipped, one_line, printable

Behind = tuple[list[CaseDetail], int]
"""Some of the cases that count against a rule, and the number of them all."""


def explanation(assessment: Assessment, rules: Sequence[tuple[Ruling, Behind]]) -> str:
    return printable("\n".join(_lines(assessment, rules)))


def _lines(assessment: Assessment, rules: Sequence[tuple[Ruling, Behind]]) -> Iterator[str]:
    run = assessment.run
    yield f"{rows.gate_line(assessment).rstrip('.')}, in {run.id}"
    if assessment.decision is None and not assessment.undecidable:
        yield "Write a release.yaml, or pass a `policy` with at least one rule."
    if not run.is_decidable:
        yield sentences.unfinished(run)
    for ruling, (details, total) in rules:
        yield f"{ruling.rule.id}: {ruling.state} ({', '.join(ruling.reasons)})"
        if ruling.state == State.PASS:
            continue
        yield f"  {sentences.why(assessment, ruling)}"
        for detail in details:
            found = "; ".join(findings(detail, failures=False))
            yield f"  - {one_line(detail.case.id)}: {clipped(one_line(found), CELL_CHARACTERS)}"
        if total > len(details):
            yield f"  - and {total - len(details):,} more"
    if assessment.borrowed:
        yield borrowing.in_one_line(assessment.borrowed)
    yield from map(sentences.error_line, run.errors[:5])
    yield from assessment.notes
    if step := sentences.next_step(assessment):
        yield step
