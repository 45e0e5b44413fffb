"""`inspect --calls`: a case's model calls as a conversation, and where two sides' calls differ."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import Any

from oloproof.apis.shapes import Said
from oloproof.apis.transcripts import exchange_of, tool_calls_of
from oloproof.core.calls import Call, Kind
from oloproof.core.details import CaseCalls
from oloproof.core.differences import first_difference
from oloproof.core.values import as_text, count
from oloproof.providers.addresses import host_of
from oloproof.report.screen import Screen, clipped, one_line

Line = tuple[str, str]
"""Who speaks, and what they say. A remark of ours has no speaker."""

_LONGEST_OTHER = 600  # Of a body that is no conversation.
_MOST_INPUTS = 5  # Of an embedding.


def show_calls(screen: Screen, cases: Sequence[CaseCalls]) -> None:
    """Each replicate's calls. A message that an earlier call showed is not shown again."""
    screen.line(f"Case {one_line(cases[0].detail.case.id)}", "bold")
    for each in cases:
        if len(cases) > 1:
            screen.line(f"Replicate {each.detail.replicate}", "bold")
        if not each.calls:
            screen.line(_why_none(each))
        _show_conversation(screen, each.calls or (), 0)


def show_parting(screen: Screen, before: Sequence[CaseCalls], now: Sequence[CaseCalls]) -> None:
    """For the first replicate whose two sides differ, the first call at which they do."""
    screen.line(f"Case {one_line(now[0].detail.case.id)}", "bold")
    pairs = [*zip(before, now, strict=False)]
    old, new = next((pair for pair in pairs if _parting(*pair) is not None), pairs[0])
    if len(now) > 1:
        screen.line(f"Replicate {new.detail.replicate}", "bold")
    if (at := _parting(old, new)) is None:
        same = f"Both sides made the same {count(len(new.calls or ()), 'call')}."
        screen.line(same if new.calls else _why_none(new))
        return
    if at:
        screen.line(f"The sides share their first {'call' if at == 1 else f'{at} calls'}.")
    screen.line(f"They first differ at call {at + 1}: {_how(old, new, at)}.", "yellow")
    for side, each in (("Baseline", old), ("Candidate", new)):
        screen.line(f"{side}:", "bold")
        if not (each.calls or ())[at:]:
            screen.line("No further call." if each.calls else _why_none(each), indent=2)
        _show_conversation(screen, each.calls or (), at)


def calls_document(each: CaseCalls) -> dict[str, Any]:
    """Both lists are null where no call was seen."""
    exchanges = [*filter(None, map(exchange_of, each.calls or ()))]
    calls = [
        {
            "kind": call.request.kind,
            "method": call.request.method,
            "url": call.request.url,
            "model": call.request.model,
            "request": call.request.body,
            "reply": _reply_of(call),
            "reply_model": call.reply.model,
            "input_tokens": call.reply.usage.input_tokens,
            "output_tokens": call.reply.usage.output_tokens,
            "latency_ms": call.reply.milliseconds,
        }
        for call in each.calls or ()
    ]
    return {"calls": calls or None, "tool_calls": tool_calls_of(exchanges) if calls else None}


def parting_document(old: CaseCalls, new: CaseCalls) -> dict[str, Any] | None:
    at = _parting(old, new)
    return None if at is None else {"call": at + 1, "difference": _how(old, new, at)}


def _parting(old: CaseCalls, new: CaseCalls) -> int | None:
    pairs = enumerate(zip_longest(old.calls or (), new.calls or ()))
    return next((at for at, pair in pairs if not _are_alike(*pair)), None)


def _are_alike(theirs: Call | None, ours: Call | None) -> bool:
    """Whether they are one stored call, or two that sent and received the same."""
    if theirs is None or ours is None:
        return False
    return theirs.id == ours.id or (
        not first_difference(theirs.request, ours.request) and _reply_of(theirs) == _reply_of(ours)
    )


def _reply_of(call: Call) -> Any:
    return found.reply.shown() if (found := exchange_of(call)) else call.reply.body


def _how(old: CaseCalls, new: CaseCalls, at: int) -> str:
    theirs, ours = ((each.calls or ())[at : at + 1] for each in (old, new))
    if not (theirs and ours):
        return f"only the {'candidate' if ours else 'baseline'} made it"
    difference = first_difference(theirs[0].request, ours[0].request)
    return difference or "the requests are equal, and each side has its own sample"


def _why_none(each: CaseCalls) -> str:
    if each.calls is None:
        return "Its model calls were not observed. A `command` is observed under `replay: all`."
    return "No model calls seen."


def _show_conversation(screen: Screen, calls: Sequence[Call], start: int) -> None:
    for heading, lines in islice(as_conversation(calls), start, None):
        screen.line(heading, "bold", 2)
        for speaker, text in lines:
            if not speaker:
                screen.line(text, "dim", 4)
            elif speaker.endswith(" calls"):
                screen.line(f"{speaker} {text}", "cyan", 4)
            else:
                screen.line(f"{speaker}: {text}", indent=4)


def as_conversation(calls: Sequence[Call]) -> Iterator[tuple[str, list[Line]]]:
    """Each call's heading and lines. A message that an earlier call showed is left out."""
    shown: list[list[Any]] = []  # Each earlier call's messages, with its reply.
    for number, call in enumerate(calls, 1):
        found = exchange_of(call)
        said = [*found.messages, found.reply] if found else []
        forms = [each.shown() for each in said]
        repeated = max((_shared(forms[:-1], earlier) for earlier in shown), default=0)
        if call.request.is_chat:
            shown.append(forms)
        if found is None:
            bodies = (("request", call.request.body), ("reply", call.reply.body))
            lines = [(name, clipped(as_text(body), _LONGEST_OTHER)) for name, body in bodies]
        elif call.request.kind == Kind.EMBEDDING:
            inputs, rest = found.messages[:_MOST_INPUTS], found.messages[_MOST_INPUTS:]
            lines = [("embed", clipped(as_text(each.content), _LONGEST_OTHER)) for each in inputs]
            if rest:
                lines.append(("", f"and {count(len(rest), 'more input')}"))
        else:
            repeated = min(repeated, max(0, len(said) - 2))  # The last message is always shown.
            lines = [("", f"({count(repeated, 'earlier message')})")] if repeated else []
            lines += [line for each in said[repeated:] for line in _lines_of(each)]
        yield _heading(number, call), lines


def _shared(messages: list[Any], earlier: list[Any]) -> int:
    pairs = enumerate(zip_longest(messages, earlier))
    return next((at for at, (a, b) in pairs if a != b), len(messages))


def _heading(number: int, call: Call) -> str:
    request, reply = call.request, call.reply
    facts = [f"Call {number}", request.model or f"{request.method} {request.url}"]
    if request.model:
        facts.append(host_of(request.url))
    if reply.usage.input_tokens is not None:
        facts.append(
            f"{reply.usage.input_tokens:,} tokens in, {reply.usage.output_tokens or 0:,} out"
        )
    elif request.kind != Kind.LISTED:
        facts.append("usage unknown")
    return one_line(" · ".join([*facts, f"{reply.milliseconds:,.0f} ms"]))


def _lines_of(said: Said) -> Iterator[Line]:
    role = "tool result" if said.role == "tool" else one_line(said.role)
    if said.content or not said.tool_calls:
        yield role, as_text(said.content)
    for call in (each.shown() for each in said.tool_calls):
        yield f"{role} calls", f"{call['name']}({as_text(call['arguments'])})"
