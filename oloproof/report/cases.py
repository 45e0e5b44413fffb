"""`inspect`: stored cases, side by side or one in full."""

import json
import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any

from rich.text import Text

from oloproof.core.conversation import Conversation
from oloproof.core.details import CaseDetail, SideBySide, Stored
from oloproof.core.records import Status
from oloproof.core.runs import Run, Spend
from oloproof.core.values import as_text
from oloproof.core.verdicts import ORDERS
from oloproof.report import figures
from oloproof.report.case_words import (
    CELL_CHARACTERS,
    both_ends,
    findings,
    item_lines,
    offences,
    output_text,
    reason_of,
    verdict_word,
)
from oloproof.report.screen import Screen, clipped, one_line, printable
from oloproof.report.sentences import WHY_EXCLUDED
from oloproof.sdk import CONVERSATION

_MOST_DIFFED = 3000


def show_cases(
    screen: Screen, details: Iterable[CaseDetail], replicated: bool, failures: bool
) -> None:
    def cell(text: str) -> str:
        return clipped(text, CELL_CHARACTERS)

    screen.table(
        ["Case", "Input", "Expected", "Output", "What differed" if failures else "Verdicts"],
        (
            [
                cell(one_line(d.case.id) + (f" #{d.replicate}" if replicated else "")),
                cell(as_text(d.case.input)),
                cell(as_text(d.case.expected)) if d.case.expected_digest else "",
                both_ends(
                    output_text(d), CELL_CHARACTERS * (4 if d.execution.payload.artifacts else 1)
                ),
                "\n".join(map(cell, findings(d, failures))),
            ]
            for d in details
        ),
        lines=True,
    )


def failure_count(run: Run, wrong: int, built: tuple[int, int] | None) -> str:
    """`built` is, for an incomplete run, how many answers it has and how many lack a verdict."""
    total = run.cases * run.replicates
    if built is None:
        return f"{wrong:,} of {total:,} failed or went missing."
    answered, unjudged = built
    text = f"Only {answered:,} of {total:,} were built, and {wrong:,} failed or went missing."
    if unjudged:
        text += f" {unjudged:,} went unjudged: `oloproof try ID` builds a case and judges it."
    return text


def show_worst(
    screen: Screen, worst: Sequence[CaseDetail], total: int, criterion: str, replicated: bool
) -> None:
    if not worst:
        screen.line(f"No case has a score for {criterion}.")
        return
    show_cases(screen, worst, replicated, failures=False)
    more = " --limit shows more, and --json all." if len(worst) < total else ""
    screen.line(f"These are {len(worst):,} of {total:,}, the worst on {criterion} first.{more}")


def show_case(screen: Screen, details: Sequence[CaseDetail]) -> None:
    case = details[0].case
    screen.line(f"Case {one_line(case.id)}", "bold")
    for name, value in case.scope().items():
        if name != "id" and (name != "metadata" or value):
            _show_value(screen, name, value)
    for detail in details:
        execution = detail.execution
        if len(details) > 1:
            screen.line(f"Replicate {detail.replicate}", "bold")
        screen.line(f"system: {' · '.join([execution.cell.status, *_costs(execution)])}", "bold")
        if execution.cell.status == Status.OK:
            _show_value(screen, "output", execution.payload.output)
        _show_words(screen, execution)
        for kind, data in (execution.payload.artifacts or {}).items():
            if kind == CONVERSATION and (found := Conversation.among({kind: data})) is not None:
                _show_transcript(screen, found, detail)
            else:
                _show_value(screen, f"artifact {one_line(kind)}", data)
        for name, stored in detail.judgments.items():
            screen.line(f"{name}: {' · '.join([verdict_word(stored), *_costs(stored)])}", "bold")
            if not show_items(screen, stored, 2):
                _show_words(screen, stored)
    if any(s.cell.status == Status.NOT_APPLICABLE for s in details[0].judgments.values()):
        screen.line(WHY_EXCLUDED, "dim")


def show_items(screen: Screen, stored: Stored, indent: int) -> bool:
    """A line for each assertion. Gives whether the verdict has any."""
    lines = [*item_lines(stored)]
    for name, word, reason in lines:
        verdict = (word, "green" if word == "pass" else "red")
        why = f"  {printable(both_ends(reason))}" if reason else ""
        screen.line(Text.assemble(f"{one_line(name)}: ", verdict, why), indent=indent)
    return bool(lines)


def show_for_review(screen: Screen, title: str, texts: dict[str, str], question: str) -> None:
    screen.line()
    screen.line(one_line(title), "bold reverse")
    for name, text in texts.items():
        if text not in ("", "{}", "null") or (name == "output" and "conversation" not in texts):
            _show_value(screen, name, text)
    screen.line(question, "bold")


def _show_transcript(screen: Screen, conversation: Conversation, detail: CaseDetail) -> None:
    screen.line(
        "conversation"
        + (f" ({one_line(conversation.ending or '')})" if conversation.ending else "")
        + ":",
        "bold",
    )
    for number, turn in enumerate(conversation.turns, 1):
        faults = offences(detail).get(number, [])
        screen.line(
            f"turn {number}" + "".join(f"  ◀ {f}" for f in faults), "red" if faults else "dim", 2
        )
        screen.line(Conversation([turn]).transcript(), indent=4)


def show_side_by_side(screen: Screen, each: SideBySide, whole: bool) -> None:
    """One case of an experiment: every variant's answer beside the input."""

    def cut(text: str) -> str:
        return text if whole else both_ends(text)

    case = each.case
    screen.line()
    screen.line(f"Case {one_line(case.id)}", "bold")
    screen.line(f"input: {cut(as_text(case.input))}", indent=2)
    if case.expected_digest:
        screen.line(f"expected: {cut(as_text(case.expected))}", indent=2)
    rows = (
        [
            one_line(side) + (" (regressed)" if side in each.regressed else ""),
            cut(output_text(d)),
            "\n".join(map(cut, findings(d, False))),
        ]
        for side, d in each.answers.items()
    )
    screen.table(["Variant", "Answer", "Verdicts"], rows, lines=True)


def show_change(screen: Screen, before: Sequence[CaseDetail], now: Sequence[CaseDetail]) -> None:
    """One case of a comparison. Of several replicates, one that failed is shown."""
    old, new = (
        next((d for d in side if any(findings(d, True))), side[0]) for side in (before, now)
    )
    screen.line()
    moved = f" ({one_line(old.case.id)} in the baseline)" if old.case.id != new.case.id else ""
    screen.line(f"Case {one_line(new.case.id)}{moved}", "bold")
    screen.line(f"input: {clipped(as_text(new.case.input), CELL_CHARACTERS)}", indent=2)
    if new.case.expected_digest:
        screen.line(f"expected: {clipped(as_text(new.case.expected), CELL_CHARACTERS)}", indent=2)
    removed, added = marked(output_text(old), output_text(new))
    screen.line(Text("baseline:  ") + removed, indent=2)
    screen.line(Text("candidate: ") + added, indent=2)
    for name, stored in new.judgments.items():
        earlier = verdict_word(old.judgments.get(name, stored))
        if ORDERS in (stored.payload.artifacts or ()):
            reason = clipped(stored.payload.note, 2 * CELL_CHARACTERS)
            screen.line(f"{name}: {stored.cell.value:+g} ({reason})", indent=2)
        elif earlier != verdict_word(stored):
            reason = clipped(reason_of(stored), CELL_CHARACTERS)
            note = f" ({reason})" if reason else ""
            screen.line(f"{name}: {earlier} → {verdict_word(stored)}{note}", indent=2)


def marked(old: str, new: str) -> tuple[Text, Text]:
    """Two texts with their differences marked.

    The words that differ are bracketed as well as coloured, so that a log shows them too.
    """
    sides = [
        re.findall(r"\w+|\s+|.", printable(both_ends(text, _MOST_DIFFED))) for text in (old, new)
    ]
    removed, added = Text(), Text()
    old_end = new_end = 0
    for old_start, new_start, size in SequenceMatcher(a=sides[0], b=sides[1]).get_matching_blocks():
        same = "".join(sides[0][old_start : old_start + size])
        if same == " ":  # A space that happens to line up would break one change into many.
            continue
        was, now = "".join(sides[0][old_end:old_start]), "".join(sides[1][new_end:new_start])
        removed.append((f"[-{was}-]" if was else ""), "red").append(same)
        added.append((f"{{+{now}+}}" if now else ""), "green").append(same)
        old_end, new_end = old_start + size, new_start + size
    return removed, added


def _costs(stored: Stored) -> list[str]:
    (spend := Spend()).count(stored.cell)
    latency = stored.cell.latency_ms
    return [
        text
        for text in ("" if latency is None else f"{latency:,.1f} ms", figures.usage(spend))
        if text
    ]


def _show_value(screen: Screen, name: str, value: Any) -> None:
    screen.line(f"{name}:", "bold")
    screen.line(
        value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False),
        indent=2,
    )


def _show_words(screen: Screen, stored: Stored) -> None:
    for text in (reason_of(stored), stored.payload.detail):
        if text:
            screen.line(text.rstrip(), indent=2)
