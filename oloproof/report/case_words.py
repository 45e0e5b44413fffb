"""A stored case in words, for the terminal and the page alike."""

import re
from collections.abc import Iterator

from oloproof.core.conversation import Conversation
from oloproof.core.details import CaseDetail, Stored, items_of, went_wrong
from oloproof.core.experiments import JUDGED
from oloproof.core.records import Status
from oloproof.core.values import as_text

CELL_CHARACTERS = 400


def offences(detail: CaseDetail) -> dict[int, list[str]]:
    """By turn, the criteria that failed on it."""
    found: dict[int, list[str]] = {}
    for name, stored in {"system": detail.execution, **detail.judgments}.items():
        for fault in re.split(r"; (?=turn \d+: )", stored.payload.note):
            match = re.match(r"(?:on )?turn (\d{1,9})[:,] (.*)", fault)
            if match and went_wrong(stored.cell):
                found.setdefault(int(match[1]), []).append(f"{name}: {match[2]}")
    return found


def both_ends(text: str, limit: int = CELL_CHARACTERS) -> str:
    """The answer is often at the very end."""
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def output_text(detail: CaseDetail) -> str:
    cell, payload, _ = detail.execution
    if (conversation := Conversation.among(payload.artifacts)) is not None and conversation.turns:
        marked = offences(detail)
        turns = enumerate(conversation.turns, 1)
        return "\n".join(
            Conversation([turn]).transcript() + ("  ◀" if n in marked else "") for n, turn in turns
        )
    return as_text(payload.output) if cell.status == Status.OK else f"({cell.status})"


def verdict_word(stored: Stored) -> str:
    status, value = stored.cell.status, stored.cell.value
    if status == Status.NOT_BUILT:
        return "not built"
    if value is None:
        return "excluded" if status == Status.NOT_APPLICABLE else "missing"
    if scores := dimensions_in(stored):
        return ", ".join(f"{name} {score:g}" for name, score in scores.items())
    return ("pass" if value else "fail") if isinstance(value, bool) else f"{value:g}"


def dimensions_in(stored: Stored) -> dict[str, float]:
    """The several scores of an experiment's judge. No other judge has any."""
    return {name: v for name, v in (stored.payload.artifacts or {}).items() if name in JUDGED}


def reason_of(stored: Stored) -> str:
    """Why it got its verdict, with the score that a threshold was applied to."""
    scored = "" if stored.score is None else f"it scored {stored.score:.4g}"
    return "; ".join(filter(None, (scored, stored.payload.note)))


def item_lines(stored: Stored) -> Iterator[tuple[str, str, str]]:
    """Each assertion's name, its verdict in a word, and its reason."""
    for item in items_of(stored):
        word = {True: "pass", False: "fail", None: "missing"}[item["passed"]]
        yield f"{item['position']}. {item['label']}", word, item["reason"]


def findings(detail: CaseDetail, failures: bool) -> Iterator[str]:
    cell, payload, _ = detail.execution
    if went_wrong(cell):
        yield payload.note
        if frames := re.findall(r'File "(?:.*/)?(.*)", line (\d+)', payload.detail):
            yield "at {}:{} (--case has the traceback)".format(*frames[-1])
        return
    for name, stored in detail.judgments.items():
        if went_wrong(stored.cell):
            missing = "missing: " if stored.cell.value is None else ""
            yield f"{name}: {missing}{reason_of(stored) or 'fail'}"
        elif not failures:
            note = reason_of(stored)
            yield f"{name}: {verdict_word(stored)}" + (f" ({note})" if note else "")
