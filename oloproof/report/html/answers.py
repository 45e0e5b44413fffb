"""The page's cases. Where they would not all fit, those that went wrong come first."""

from collections.abc import Iterable, Mapping
from typing import Any

from oloproof.core.conversation import Conversation
from oloproof.core.details import CaseDetail, SideBySide, Stored, items_of, went_wrong
from oloproof.core.records import Status
from oloproof.core.values import as_text
from oloproof.report.case_words import (
    both_ends,
    dimensions_in,
    item_lines,
    offences,
    reason_of,
    verdict_word,
)
from oloproof.report.screen import printable

MOST_CHARACTERS = 25_000_000
_LONGEST_TEXT = 2000


def cases_data(
    sides: list[str], cases: Iterable[SideBySide], total: int, baseline: str | None
) -> dict[str, Any]:
    kept, size = [], 0
    for each in cases:
        case = each.case
        texts = [case.id, _text(case.input), _text(case.expected) if case.expected_digest else None]
        kept.append(
            [*texts, [_answer(each.answers.get(side), side in each.regressed) for side in sides]]
        )
        if (size := size + len(str(kept[-1]))) > MOST_CHARACTERS:
            break
    left_out = ""
    if len(kept) < total:
        left_out = (
            f"To keep the page small, it holds {len(kept):,} of {total:,} cases: the regressions "
            "first, then the failures, then the rest in the dataset's order. It stops after "
            f"{kept[-1][0] if kept else 'none'}. `oloproof inspect` has them all."
        )
    return {"sides": sides, "baseline": baseline, "cases": kept, "leftOut": left_out}


def _answer(detail: CaseDetail | None, regressed: bool) -> Mapping[str, Any] | None:
    if detail is None:
        return None
    cell, payload, _ = detail.execution
    conversation, marked = Conversation.among(payload.artifacts), offences(detail)
    answer = {
        "text": _text(payload.output) if cell.status == Status.OK else "",
        "error": _text(payload.note or cell.status) if cell.status != Status.OK else "",
        "turns": conversation
        and [
            [_text(asked), _text(said or "(no answer)"), marked.get(n, [])]
            for n, (asked, said) in enumerate(conversation.turns, 1)
        ],
        "verdicts": [
            _verdict(name, stored)
            for name, stored in detail.judgments.items()
            if stored.cell.status != Status.NOT_APPLICABLE
        ],
        "items": [[*map(_text, line)] for s in detail.judgments.values() for line in item_lines(s)],
        "failed": went_wrong(cell) or any(went_wrong(s.cell) for s in detail.judgments.values()),
        "regressed": regressed,
    }
    return {key: value for key, value in answer.items() if value}


def _verdict(name: str, stored: Stored) -> list[str]:
    """A badge holds one word, so a judge's several scores go with its reason."""
    word, note = verdict_word(stored), "" if items_of(stored) else _text(reason_of(stored))
    if dimensions_in(stored) and stored.cell.value is not None:
        return [name, f"{stored.cell.value:.0f}", f"{word}. {note}"]
    return [name, word, note]


def _text(value: Any) -> str:
    if isinstance(value, dict) and value:
        value = "\n".join(f"{key}: {as_text(each)}" for key, each in value.items())
    return printable(both_ends(as_text(value), _LONGEST_TEXT))
