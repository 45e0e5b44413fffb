"""Anthropic's Messages API."""

from typing import Any

from oloproof.apis.shapes import (
    Api,
    Data,
    Reading,
    Said,
    Stop,
    ToolCall,
    objects,
    part,
    readable,
    text_of,
    tokens,
)
from oloproof.core.values import as_text

_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# The application runs these itself. Any other kind of tool runs at the vendor.
_OWN_TOOLS = ("custom", "bash_", "text_editor_", "computer_", "memory_")
_DISCARDED = "schema_enforcement_failed"
_UNPROCESSABLE = 422
_STOPS = {
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), Stop.FINISHED),
    **dict.fromkeys(("pause_turn", "compaction"), Stop.CUT_SHORT),
    "refusal": Stop.REFUSED,
    "max_tokens": Stop.CUT_SHORT,
    "model_context_window_exceeded": Stop.CUT_SHORT,
}


class MessagesReading(Reading):
    """Reads a reply from Anthropic, whole or streamed."""

    def __init__(self) -> None:
        super().__init__()
        self._usage: Data = {}

    def add(self, data: Data) -> None:
        place, delta = as_text(data.get("index")), part(data, "delta")
        match data.get("type"):
            case "content_block_start":
                self._add_block(place, part(data, "content_block"))
            case "content_block_delta" if call := self.calls.get(place):
                call.arguments = text_of(call.arguments) + text_of(delta.get("partial_json"))
            case "content_block_delta":
                self.pieces.append(text_of(delta.get("text")))
            case "message_start":
                self._add_head(part(data, "message"))
            case "message_delta":
                self._add_head(delta | {"usage": data.get("usage")})
            case "message_stop":
                self.complete = True
            case _:
                self._add_head(data)
                self.complete = self.complete or isinstance(data.get("content"), list)
                for number, block in enumerate(objects(data.get("content"))):
                    self._add_block(str(number), block)

    def _add_head(self, holder: Data) -> None:
        """Each count of tokens is the total so far, so a later one replaces an earlier one."""
        self._note(holder)
        self._stop_for(holder.get("stop_reason"), _STOPS)
        if holder.get("stop_reason") == _DISCARDED:
            self.error_status = _UNPROCESSABLE  # It says something about the model and the schema.
        details = part(holder, "stop_details")
        self.explanation = text_of(details.get("explanation") or details.get("category"))
        self._usage |= {name: n for name, n in part(holder, "usage").items() if n is not None}
        self.input_tokens = tokens(self._usage, *_INPUT_TOKENS)
        self.output_tokens = tokens(self._usage, "output_tokens")
        self.cached_tokens = tokens(self._usage, "cache_read_input_tokens")

    def _add_block(self, place: str, block: Data) -> None:
        self.pieces.append(text_of([block]))
        if call := _tool_call(block):
            self.calls[place] = call
        for call in self.calls.values() if block.get("tool_use_id") else ():
            if call.id == block["tool_use_id"]:
                call.result = block.get("content")


class AnthropicMessages(Api):
    """Recognises and reads requests to the Messages API."""

    reading = MessagesReading

    def accepts(self, body: Data) -> bool:
        has_roles = any("role" in message for message in objects(body.get("messages")))
        return (
            has_roles and "max_tokens" in body and ("model" in body or "anthropic_version" in body)
        )

    def model(self, body: Data, path: str) -> str | None:
        return super().model(body, path) or path.rpartition("/")[2].partition(":")[0]

    def messages(self, body: Data) -> list[Said]:
        found = [Said("system", readable(body["system"]))] if body.get("system") else []
        return found + [said for each in objects(body.get("messages")) for said in said_in(each)]

    def server_state(self, body: Data, path: str) -> str:
        kinds = (text_of(tool.get("type")) or "custom" for tool in objects(body.get("tools")))
        hosted = any(not kind.startswith(_OWN_TOOLS) for kind in kinds)
        return "a hosted tool" if hosted or body.get("mcp_servers") or body.get("container") else ""


def said_in(message: Data) -> list[Said]:
    """One message may hold several tools' results, and each becomes a message of its own."""
    role, content = as_text(message.get("role")), message.get("content")
    if not isinstance(content, list):
        return [Said(role, readable(content))]
    found, calls, rest = [], [], []
    for block in objects(content):
        if block.get("type") == "tool_result":
            answers = text_of(block.get("tool_use_id"))
            found.append(Said("tool", readable(block.get("content")), answers=answers))
        elif call := _tool_call(block):
            calls.append(call)
        elif not as_text(block.get("type")).endswith("thinking"):
            rest.append(block)
    return [*found, Said(role, readable(rest), calls)] if rest or calls else found


def _tool_call(block: Data) -> ToolCall | None:
    if not text_of(block.get("type")).endswith("tool_use"):
        return None
    arguments: Any = block.get("input") or ""
    return ToolCall(text_of(block.get("name")), arguments, text_of(block.get("id")))
