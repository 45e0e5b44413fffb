"""Messages. Other providers add fields of their own to a reply, and those are ignored."""

import re

from oloproof.apis.shapes import Data, text_of
from oloproof.core.values import brief, parse_json
from oloproof.providers.to_anthropic.fields import (
    Dropped,
    an_object,
    function_of,
    given,
    items,
    no_counterpart,
    text,
)

_DATA_URL = re.compile(r"data:([\w/+.-]+)(?:;[\w=-]+)*;base64,")
_ALREADY_ANTHROPICS = ("image", "document", "tool_use", "tool_result")
_NOTHING = "(empty)"  # The API refuses a message with no text.


class _CallIds:
    """Anthropic needs each call's id to be unique, and of letters, digits, _ and -."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._unanswered: list[tuple[str, str]] = []

    def of_call(self, theirs: str) -> str:
        ours = re.sub(r"[^A-Za-z0-9_-]", "_", theirs)
        while not ours or ours in self._used:
            ours += f"_{len(self._used)}"
        self._used.add(ours)
        self._unanswered.append((theirs, ours))
        return ours

    def of_result(self, theirs: str) -> str:
        if (pair := next((p for p in self._unanswered if p[0] == theirs), None)) is None:
            return theirs
        self._unanswered.remove(pair)
        return pair[1]


def conversation(sent: list[Data], dropped: Dropped) -> tuple[list[Data], list[Data]]:
    """The system's blocks and the messages. Neighbours of one role are joined into one turn."""
    system: list[Data] = []
    messages: list[Data] = []
    ids = _CallIds()
    for index, message in enumerate(map(given, sent)):
        at, role = f"messages[{index}].", message.get("role")
        blocks = _content(message, at)
        if role in ("system", "developer"):
            system += blocks
            continue
        if role == "tool":
            call = ids.of_result(text(message, "tool_call_id", at))
            role, blocks = (
                "user",
                [given({"type": "tool_result", "tool_use_id": call, "content": blocks})],
            )
        elif role not in ("user", "assistant"):
            raise no_counterpart(f"{at}role {brief(role)}")
        elif "function_call" in message or "audio" in message:
            raise no_counterpart(at + ("audio" if "audio" in message else "function_call"))
        elif "name" in message:
            dropped.add("messages.name")
        blocks += [_tool_use(*call, ids) for call in items(message, "tool_calls", at)]
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks or role == "user":
            messages.append({"role": role, "content": blocks})
    # OpenAI answers a conversation that ends with its own turn. Anthropic would continue that turn.
    if not messages or messages[-1]["role"] != "user":
        messages.append({"role": "user", "content": []})
    for message in messages:
        message["content"] = message["content"] or [{"type": "text", "text": _NOTHING}]
    return system, messages


def _content(message: Data, at: str) -> list[Data]:
    if isinstance(said := message.get("content", text_of(message.get("refusal"))), str):
        blocks = [{"type": "text", "text": said}]
    else:
        blocks = [*filter(None, (_part(*each) for each in items(message, "content", at)))]
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _part(part: Data, at: str) -> Data | None:
    match kind := part.get("type"):
        case "text" | "refusal":
            cache = {"cache_control": part["cache_control"]} if "cache_control" in part else {}
            return {"type": "text", "text": text(part, kind, at)} | cache
        case "image_url":
            url = text(an_object(part, "image_url", at), "url", f"{at}image_url.")
            return {"type": "image", "source": _source(url)}
        case "file" if data := text_of(an_object(part, "file", at).get("file_data")):
            whole = data if _DATA_URL.match(data) else f"data:application/pdf;base64,{data}"
            return {"type": "document", "source": _source(whole)}
        case "thinking" | "reasoning" | "redacted_thinking":
            return None
    if kind not in _ALREADY_ANTHROPICS:
        raise no_counterpart(f"{at}type {brief(kind)}")
    return part


def _source(url: str) -> Data:
    if not (inline := _DATA_URL.match(url)):
        return {"type": "url", "url": url}
    kind = inline[1].replace("image/jpg", "image/jpeg")
    return {"type": "base64", "media_type": kind, "data": url[inline.end() :]}


def _tool_use(call: Data, at: str, ids: _CallIds) -> Data:
    """A model may write arguments that are no JSON object, and OpenAI takes those back."""
    function = function_of(call, at)
    written = function.get("arguments") or "{}"
    arguments = parse_json(written) if isinstance(written, str) else written
    return {
        "type": "tool_use",
        "id": ids.of_call(text_of(call.get("id"))),
        "name": text(function, "name", f"{at}function."),
        "input": arguments if isinstance(arguments, dict) else {"arguments": written},
    }
