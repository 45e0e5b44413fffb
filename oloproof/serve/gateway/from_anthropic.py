"""Anthropic's replies and streams, in OpenAI's shapes. Thinking is left out."""

import time

from oloproof.apis.anthropic import MessagesReading
from oloproof.apis.shapes import Data, text_of
from oloproof.core.values import as_text, lookup

_FINISHES = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
}


def from_anthropic(data: Data) -> Data:
    """Empty if `data` is no message."""
    if not isinstance(blocks := data.get("content"), list):
        return {}
    calls = [
        _call(b, as_text(b.get("input", {}))) for b in blocks if lookup(b, ["type"]) == "tool_use"
    ]
    message: Data = {"role": "assistant", "content": text_of(blocks) or (None if calls else "")}
    if calls:
        message["tool_calls"] = calls
    (reading := MessagesReading()).add(data)
    if reading.explanation and not message["content"]:
        message["refusal"] = reading.explanation
    choice = {"index": 0, "message": message, "finish_reason": _finish(data)} | _error(reading)
    return _head(data, "chat.completion") | {"choices": [choice], "usage": _usage(reading)}


class AnthropicStream:
    """Translates a stream from Anthropic into OpenAI's chunks."""

    def __init__(self) -> None:
        self._head = _head({}, "chat.completion.chunk")
        self._reading = MessagesReading()
        self._calls: dict[str, int] = {}  # By block. Blocks and calls are numbered differently.
        self._bare: set[str] = set()  # The calls that have had no arguments yet.
        self.done = False

    def chunks(self, event: Data) -> list[Data]:
        block = as_text(event.get("index"))
        match event:
            case {"type": "message_start", "message": dict(message)}:
                self._head = _head(message, "chat.completion.chunk")
                self._reading.add(event)
                return self._chunk({"role": "assistant", "content": ""})
            case {"content_block": {"type": "tool_use"} as used}:
                index = self._calls[block] = len(self._calls)
                self._bare.add(block)
                return self._chunk({"tool_calls": [{"index": index} | _call(used, "")]})
            case {"delta": {"text": str(text)}} | {"content_block": {"text": str(text)}} if text:
                return self._chunk({"content": text})
            case {"delta": {"partial_json": str(text)}} if text and block in self._calls:
                return self._arguments(block, text)
            case {"type": "content_block_stop"} if block in self._bare:
                return self._arguments(block, "{}")
            case {"type": "message_delta", "delta": dict(delta)}:
                self._reading.add(event)
                if self._reading.error:
                    return [_error(self._reading)]
                return self._chunk({}, _finish(delta)) if delta.get("stop_reason") else []
            case {"type": "message_stop"}:
                self.done = True
                return [self._head | {"choices": [], "usage": _usage(self._reading)}]
        return []

    def _chunk(self, delta: Data, finish: str | None = None) -> list[Data]:
        return [self._head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}]

    def _arguments(self, block: str, text: str) -> list[Data]:
        self._bare.discard(block)
        call = {"index": self._calls[block], "function": {"arguments": text}}
        return self._chunk({"tool_calls": [call]})


def _head(message: Data, kind: str) -> Data:
    names = {name: message.get(name, "") for name in ("id", "model")}
    return names | {"object": kind, "created": int(time.time())}


def _call(block: Data, arguments: str) -> Data:
    function = {"name": block.get("name"), "arguments": arguments}
    return {"id": block.get("id"), "type": "function", "function": function}


def _error(reading: MessagesReading) -> Data:
    """The reply is discarded, and the client may try again."""
    return {"error": {"message": reading.error}} if reading.error else {}


def _finish(holder: Data) -> str:
    return _FINISHES.get(as_text(holder.get("stop_reason")), "stop")


def _usage(reading: MessagesReading) -> Data | None:
    given, made = reading.input_tokens, reading.output_tokens
    if given is None or made is None:
        return None
    usage: Data = {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made}
    if reading.cached_tokens:
        usage["prompt_tokens_details"] = {"cached_tokens": reading.cached_tokens}
    return usage
