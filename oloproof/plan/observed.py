"""What an evaluator can read about how an answer was made. What was not seen is absent."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from oloproof.core.calls import Kind
from oloproof.core.money import Pricing, total_usage
from oloproof.core.records import Result, Status, Usage
from oloproof.graph.steps import Step
from oloproof.sdk import MESSAGES
from oloproof.store.evidence import Evidence


def observed_values(
    evidence: Evidence, answer: Result, names: Collection[str], pricing: Pricing
) -> dict[str, Any]:
    """The named values for one answer.

    None holds an id or a time but the latency, so that equal behaviour reruns no judge.
    """
    found: dict[str, Any] = {
        "latency_ms": answer.latency_ms,
        "usage": _usage(answer.usage, pricing),
    }
    if "model_calls" in names or "tool_calls" in names:
        found |= _of_calls(evidence, answer, pricing)
    return {name: found[name] for name in names if found.get(name) is not None}


def what_it_lacks(step: Step, result: Result) -> str:
    """Why a stored answer cannot serve those who read how it was made. Empty if it can."""
    if result.status != Status.OK:
        return ""
    if result.observed is not None:
        is_needed = result.observed.is_estimate and "latency_ms" in step.watched
        return "its latency is read, and was only estimated" if is_needed else ""
    needed = step.watched - {"latency_ms", *(["usage"] if result.usage else ())}
    if needed and step.action.is_observed:
        return "its model calls are read, and were not observed"
    return ""


def _of_calls(evidence: Evidence, answer: Result, pricing: Pricing) -> dict[str, Any]:
    from oloproof.apis.transcripts import exchange_of, tool_calls_in, tool_calls_of

    found: dict[str, Any] = {}
    if (observed := answer.observed) and not observed.is_partial:
        calls = (
            c for c in map(evidence.calls.get, observed.calls) if c.request.kind != Kind.LISTED
        )
        exchanges = [*filter(None, map(exchange_of, calls))]
        found["model_calls"] = [
            {
                "model": call.request.model,
                "kind": call.request.kind,
                "messages": [message.shown() for message in messages],
                "reply": reply.content,
                "tool_calls": [each.shown() for each in reply.tool_calls],
            }
            | ({"usage": usage} if (usage := _usage([call.reply.usage], pricing)) else {})
            for call, messages, reply in exchanges
        ] or None
        chats = [each.call.reply for each in exchanges if each.call.request.is_chat]
        if chats and all(reply.body for reply in chats):
            found["tool_calls"] = tool_calls_of(exchanges)
    artifacts = evidence.results.payload(answer.id).artifacts or {}
    if MESSAGES in artifacts:
        recorded = tool_calls_in(artifacts[MESSAGES])
        seen = found.get("tool_calls") or []
        found["tool_calls"] = None if recorded is None else recorded + _left_out(seen, recorded)
    return found


def _left_out(seen: list[dict[str, Any]], recorded: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The calls that the model made and the recorded messages lack. They get turns at the end."""
    unmatched = Counter(call["name"] for call in recorded)
    last, lacking = max((call["turn"] for call in recorded), default=0), []
    for call in seen:
        unmatched[call["name"]] -= 1
        if unmatched[call["name"]] < 0:
            lacking.append(call | {"turn": last + call["turn"]})
    return lacking


def _usage(calls: Sequence[Usage], pricing: Pricing) -> dict[str, float] | None:
    totals = total_usage(calls, pricing)._asdict()
    return {name: value for name, value in totals.items() if value is not None} or None
