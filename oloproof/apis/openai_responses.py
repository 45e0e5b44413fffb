"""OpenAI's Responses API."""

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
from oloproof.core.values import ABSENT, as_text

# The application runs these itself. Any other kind of tool runs at the vendor.
_OWN_TOOLS = (
    *("function", "custom", "namespace", "apply_patch", "local_shell"),
    *("computer", "computer_use_preview"),
)
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesReading(Reading):
    """Reads a reply from the Responses API.

    A stream's final event repeats the whole reply, so its deltas matter only until then.
    """

    def add(self, data: Data) -> None:
        kind = data.get("type")
        if kind == "response.output_text.delta":
            self.pieces.append(text_of(data.get("delta")))
        elif kind == "response.output_item.done":
            self._add_calls([part(data, "item")])
        elif kind == "error":
            self._note({"error": data.get("error") or data})
        elif kind in _FINAL_EVENTS:
            self._add_whole(part(data, "response"))
            if kind == "response.failed":
                self.error = self.error or "the response failed"
        elif kind is None:
            self._add_whole(data)

    def _add_whole(self, response: Data) -> None:
        self._note(response)
        done = response.get("status") not in ("queued", "in_progress", "failed", "cancelled")
        self.complete = done and isinstance(response.get("output"), list)
        self.input_tokens = tokens(response.get("usage"), "input_tokens")
        self.output_tokens = tokens(response.get("usage"), "output_tokens")
        details = part(part(response, "usage"), "input_tokens_details")
        self.cached_tokens = tokens(details, "cached_tokens")
        if items := objects(response.get("output")):
            messages = (item for item in items if item.get("type") == "message")
            blocks = (block for item in messages for block in objects(item.get("content")))
            self.pieces = [text_of(block.get("text") or block.get("refusal")) for block in blocks]
            self.calls.clear()
            self._add_calls(items)

    def _add_calls(self, items: list[Data]) -> None:
        for call in filter(None, map(_tool_call, items)):
            self.calls[str(len(self.calls))] = call


class OpenAIResponses(Api):
    """Recognises and reads requests to the Responses API."""

    reading = ResponsesReading

    def accepts(self, body: Data) -> bool:
        if isinstance(body.get("prompt"), dict):
            return "id" in body["prompt"]
        return isinstance(body.get("model"), str) and isinstance(body.get("input"), str | list)

    def messages(self, body: Data) -> list[Said]:
        found = [Said("system", readable(body["instructions"]))] if body.get("instructions") else []
        if isinstance(body.get("input"), str):
            found.append(Said("user", body["input"]))
        for item in objects(body.get("input")):
            if call := _tool_call(item):
                last = found.pop() if found and found[-1].role == "assistant" else None
                earlier = last.tool_calls if last else ()
                found.append(Said("assistant", last.content if last else "", [*earlier, call]))
            elif as_text(item.get("type")).endswith("_call_output"):
                output = readable(item.get("output"))
                found.append(Said("tool", output, answers=text_of(item.get("call_id"))))
            elif "role" in item:
                role = "system" if item["role"] == "developer" else as_text(item["role"])
                found.append(Said(role, readable(item.get("content"))))
        return found

    def server_state(self, body: Data, path: str) -> str:
        if any(tool.get("type") not in _OWN_TOOLS for tool in objects(body.get("tools"))):
            return "a hosted tool"
        if body.get("prompt"):
            return "a stored prompt"
        if body.get("background"):
            return "background mode"
        return "a stored conversation" if body.get("conversation") else ""


def _tool_call(item: Data) -> ToolCall | None:
    if not (kind := text_of(item.get("type"))).endswith("_call"):
        return None
    names = ("arguments", "input", "action", "operation", "queries", "code")
    arguments = next((item[name] for name in names if item.get(name)), "")
    name = text_of(item.get("name")) or kind.removesuffix("_call")
    return ToolCall(name, arguments, text_of(item.get("call_id")), item.get("output") or ABSENT)
