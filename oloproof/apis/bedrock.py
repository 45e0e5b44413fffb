"""Amazon Bedrock's Converse API."""

import re
import struct
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from oloproof.apis.shapes import (
    Api,
    Data,
    Reading,
    Said,
    ToolCall,
    objects,
    part,
    readable,
    text_of,
    tokens,
)
from oloproof.core.values import as_text, parse_json

_PRELUDE_BYTES = 12  # A frame's length, its headers' length, and a checksum of those.
_CHECKSUM_BYTES = 4
_EVENT_TYPE = re.compile(rb":event-type\x07\x00(.)", re.DOTALL)  # A text header, and its length.
_INPUT_TOKENS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


class ConverseReading(Reading):
    """Reads a reply from Converse, whole or streamed."""

    def add(self, data: Data) -> None:
        self._note(data)
        kind, place = data.get("event"), as_text(data.get("contentBlockIndex"))
        if usage := data.get("usage"):
            self.input_tokens = tokens(usage, *_INPUT_TOKENS)
            self.output_tokens = tokens(usage, "outputTokens")
            self.cached_tokens = tokens(usage, "cacheReadInputTokens")
        if message := part(part(data, "output"), "message"):
            self.complete = True
            for number, block in enumerate(objects(message.get("content"))):
                self._add_block(str(number), block)
        elif kind == "contentBlockDelta" and (call := self.calls.get(place)):
            piece = part(part(data, "delta"), "toolUse").get("input")
            call.arguments = text_of(call.arguments) + text_of(piece)
        elif kind in ("contentBlockStart", "contentBlockDelta"):
            self._add_block(place, part(data, "start") or part(data, "delta"))
        elif kind == "messageStop":
            self.finished = True
        elif kind == "metadata":
            self.complete = self.finished

    def _add_block(self, place: str, block: Data) -> None:
        self.pieces.append(text_of(block.get("text")))
        if call := _tool_call(block):
            self.calls[place] = call


class BedrockConverse(Api):
    """Recognises and reads requests to Converse."""

    reading = ConverseReading

    def accepts(self, body: Data) -> bool:
        return "promptVariables" in body or any("role" in m for m in objects(body.get("messages")))

    def model(self, body: Data, path: str) -> str | None:
        return unquote(path.partition("/model/")[2].rpartition("/")[0])

    def messages(self, body: Data) -> list[Said]:
        found = [Said("system", readable(body["system"]))] if body.get("system") else []
        for message in objects(body.get("messages")):
            calls, rest = [], []
            for block in objects(message.get("content")):
                if result := part(block, "toolResult"):
                    answers = text_of(result.get("toolUseId"))
                    found.append(Said("tool", _result(result.get("content")), (), answers))
                elif call := _tool_call(block):
                    calls.append(call)
                elif "reasoningContent" not in block:
                    rest.append(block)
            if calls or rest:
                found.append(Said(as_text(message.get("role")), readable(rest), calls))
        return found

    def server_state(self, body: Data, path: str) -> str:
        if "promptVariables" in body or ":prompt/" in unquote(path):
            return "a stored prompt"
        if part(body, "guardrailConfig").get("guardrailVersion") == "DRAFT":
            return "a draft guardrail"
        tools = objects(part(body, "toolConfig").get("tools"))
        return "a hosted tool" if any("systemTool" in tool for tool in tools) else ""

    def _events(self, content_type: str, body: bytes) -> Iterator[Data]:
        """A stream is a run of binary frames. One that has no event type is an exception."""
        if "eventstream" not in content_type:
            yield from super()._events(content_type, body)
            return
        start = 0
        while start + _PRELUDE_BYTES <= len(body):
            size, headers_size = struct.unpack_from(">II", body, start)
            if size < _PRELUDE_BYTES + _CHECKSUM_BYTES or start + size > len(body):
                return
            frame = body[start + _PRELUDE_BYTES : start + size - _CHECKSUM_BYTES]
            payload = parse_json(frame[headers_size:].decode(errors="replace"))
            data = payload if isinstance(payload, dict) else {}
            if found := _EVENT_TYPE.search(frame, 0, headers_size):
                kind = frame[found.end() : found.end() + found[1][0]]
                yield data | {"event": kind.decode(errors="replace")}
            else:
                yield {"error": data or "the stream held an exception"}
            start += size


def _tool_call(block: Data) -> ToolCall | None:
    if not (use := part(block, "toolUse")):
        return None
    return ToolCall(text_of(use.get("name")), use.get("input") or "", text_of(use.get("toolUseId")))


def _result(content: Any) -> Any:
    blocks = objects(content)
    return blocks[0]["json"] if len(blocks) == 1 and "json" in blocks[0] else readable(content)
