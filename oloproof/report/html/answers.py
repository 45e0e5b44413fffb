"""All that the page shows of one case: its input, and each side's answer, calls and verdicts."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from oloproof.apis.transcripts import exchange_of, tool_calls_in, tool_calls_of
from oloproof.core.conversation import Conversation
from oloproof.core.details import CaseCalls, CaseDetail, SideBySide, Stored, items_of
from oloproof.core.records import Cell, Status
from oloproof.core.values import as_text
from oloproof.report.calls import as_conversation, parting_document
from oloproof.report.case_words import (
    dimensions_in,
    item_lines,
    offences,
    reason_of,
    verdict_word,
)
from oloproof.report.html.sides import Sides
from oloproof.report.html.texts import Text, Texts
from oloproof.report.screen import one_line
from oloproof.sdk import CONVERSATION, MESSAGES, RETRIEVAL

Data = dict[str, Any]


class Answers:
    """Turns each case's stored answers into the page's data."""

    def __init__(self, sides: Sides, texts: Texts) -> None:
        self._sides = sides
        self._texts = texts

    def of(self, each: SideBySide) -> Data:
        case, add = each.case, self._texts.add
        calls = {side: self._sides.calls(detail) for side, detail in each.answers.items()}
        before = calls.get(self._sides.baseline or "")
        answers = {
            side: self._answer(own.detail) | self._calls(own, before) for side, own in calls.items()
        }
        self._add_words(each.answers, answers)
        shown = {
            "input": add(case.input),
            "expected": add(case.expected) if case.expected_digest else None,
            "metadata": add(case.metadata) if case.metadata else None,
            "answers": [_filled(answers[s]) if s in answers else None for s in self._sides.runs],
        }
        return _filled(shown)

    def _add_words(self, details: Mapping[str, CaseDetail], answers: dict[str, Data]) -> None:
        """The sides' outputs and turns are added together, so that a cut keeps what differs."""
        together = self._texts.add_together
        turns = {side: _turns(detail) for side, detail in details.items()}
        outputs = {
            side: detail.execution.payload.output
            for side, detail in details.items()
            if detail.execution.cell.status == Status.OK and not turns[side]
        }
        for side, text in zip(outputs, together([*outputs.values()]), strict=True):
            answers[side]["text"] = text
        faults = {side: offences(details[side]) for side in turns if turns[side]}
        for number, row in enumerate(zip_longest(*turns.values()), 1):
            spoken = {side: turn for side, turn in zip(turns, row, strict=True) if turn}
            said = together([turn.answer or "(no answer)" for turn in spoken.values()])
            for (side, turn), text in zip(spoken.items(), said, strict=True):
                shown = [self._texts.add(turn.asked), text, faults[side].get(number, [])]
                answers[side].setdefault("turns", []).append(shown)

    def _answer(self, detail: CaseDetail) -> Data:
        (cell, payload, _), add = detail.execution, self._texts.add
        artifacts = dict(payload.artifacts or {})
        if _turns(detail):
            del artifacts[CONVERSATION]
        if documents := _retrieved(artifacts):
            del artifacts[RETRIEVAL]
        has_error = cell.status in (Status.ERROR, Status.TIMEOUT)
        judgments = {} if cell.status == Status.NOT_BUILT else detail.judgments
        return {
            "error": add(payload.note or cell.status) if has_error else None,
            "usage": _usage(cell),
            "traceback": add(payload.detail) if has_error and payload.detail else None,
            "verdicts": [
                self._verdict(name, stored)
                for name, stored in judgments.items()
                if stored.cell.status != Status.NOT_APPLICABLE
            ],
            "items": [
                [one_line(name), word, add(reason)]
                for stored in judgments.values()
                for name, word, reason in item_lines(stored)
            ],
            "documents": [[_title(each), add(each.get("text", ""))] for each in documents],
            "artifacts": [[one_line(kind), add(data)] for kind, data in artifacts.items()],
        }

    def _verdict(self, name: str, stored: Stored) -> list[Text]:
        """A badge holds one word, so a judge's several scores go with its reason."""
        word, note = verdict_word(stored), "" if items_of(stored) else reason_of(stored)
        if dimensions_in(stored) and stored.cell.value is not None:
            word, note = f"{stored.cell.value:.0f}", f"{word}. {note}"
        return [name, word, self._texts.add(note)]

    def _calls(self, own: CaseCalls, before: CaseCalls | None) -> Data:
        add, artifacts = self._texts.add, own.detail.execution.payload.artifacts or {}
        recorded = tool_calls_in(artifacts[MESSAGES]) if MESSAGES in artifacts else None
        tools = recorded or tool_calls_of([*filter(None, map(exchange_of, own.calls or ()))])
        is_comparable = before is not None and before.calls and own.calls
        return {
            "calls": [
                [heading, [[speaker, add(text)] for speaker, text in lines]]
                for heading, lines in as_conversation(own.calls or ())
            ],
            "tools": [
                [
                    add(f"{each['name']}({as_text(each['arguments'])})"),
                    add(each.get("result") or ""),
                ]
                for each in tools
            ],
            "parting": parting_document(before, own) if before and is_comparable else None,
        }


def _usage(cell: Cell) -> str | None:
    if cell.input_tokens is None and cell.output_tokens is None:
        return None
    cost = "" if cell.cost_usd is None else f" · ${cell.cost_usd:.3g}"
    return f"{cell.input_tokens or 0:,} tokens in, {cell.output_tokens or 0:,} out{cost}"


def _turns(detail: CaseDetail) -> list[Any]:
    conversation = Conversation.among(detail.execution.payload.artifacts)
    return conversation.turns if conversation else []


def _retrieved(artifacts: Mapping[str, Any]) -> list[Data]:
    """Empty unless the artifact has the usual form, since a system may record anything."""
    found = artifacts.get(RETRIEVAL)
    documents = found.get("candidates") if isinstance(found, dict) else None
    is_usual = isinstance(documents, list) and all(
        isinstance(each, dict) and "doc_id" in each for each in documents
    )
    return list(documents or ()) if is_usual else []


def _title(document: Data) -> str:
    name, score = one_line(as_text(document["doc_id"])), document.get("score")
    return f"{name} · score {score:.4g}" if isinstance(score, int | float) else name


def _filled(data: Data) -> Data:
    return {name: value for name, value in data.items() if value is not None and value != []}
