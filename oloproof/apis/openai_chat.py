"""OpenAI's chat completions, and the servers that copy them."""

import re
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
from oloproof.core.values import as_text, lookup

_HOSTED = "a hosted tool"
_SEARCH_FIELDS = ("web_search_options", "search_parameters", "data_sources", "plugins")
_SEARCH_MODELS = re.compile(r"-search\b|:online$|\bsonar\b|\bcompound\b")
_STOPS = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "tool_use"), Stop.FINISHED),
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence"), Stop.FINISHED),
    **dict.fromkeys(("length", "max_tokens", "model_length"), Stop.CUT_SHORT),
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation"), Stop.REFUSED),
}
# LangChain's messages have a `type` in place of a role.
_ROLES = {"developer": "system", "function": "tool", "human": "user", "ai": "assistant"}


class ChatReading(Reading):
    """Reads the first choice in a chat completion, whole or streamed."""

    def add(self, data: Data) -> None:
        self._note(data)
        if data.get("type") == "[DONE]":
            self.complete = self.finished or bool(self.pieces)
        if usage := data.get("usage") or ("x_groq" in data and part(data, "x_groq").get("usage")):
            self._count(usage)
        for choice in objects(data.get("choices")):
            reason = choice.get("finish_reason")
            self.finished = self.finished or bool(reason)
            self._note(choice)
            if not choice.get("index"):
                self._add_choice(choice, reason)

    def _count(self, usage: Any) -> None:
        """Gemini and xAI leave reasoning out of `completion_tokens`, but not out of the total."""
        self.input_tokens = given = tokens(usage, "prompt_tokens")
        self.output_tokens = made = tokens(usage, "completion_tokens")
        if given is not None and (total := tokens(usage, "total_tokens")) is not None:
            self.output_tokens = max(made or 0, total - given)
        cached = tokens(lookup(usage, ["prompt_tokens_details"]), "cached_tokens")
        self.cached_tokens = cached or tokens(usage, "prompt_cache_hit_tokens")

    def _add_choice(self, choice: Data, reason: Any) -> None:
        said = part(choice, "delta") or part(choice, "message")
        if "delta" not in choice and isinstance(choice.get("message"), dict):
            self.complete = True
        if said.get("refusal"):
            self.stop = Stop.REFUSED
        if reason:
            self._stop_for(reason, _STOPS)
        self.pieces.append(text_of(said.get("content") or said.get("refusal")))
        if "tool_calls" in said or "function_call" in said:
            self._add_calls(said)

    def _add_calls(self, said: Data) -> None:
        for position, call in enumerate(_calls_in(said)):
            # Some servers give each whole call the index 0, or none. Its id then tells it apart.
            new, place = _tool_call(call), as_text(call.get("index", position))
            known = self.calls.get(place)
            if known and new.name and new.id and known.id and new.id != known.id:
                self.calls[f"{place} {len(self.calls)}"] = self.calls.pop(place)
                known = None
            if known is None:
                self.calls[place] = new
                continue
            known.name += "" if new.name == known.name else new.name
            known.arguments = text_of(known.arguments) + text_of(new.arguments)


class OpenAIChat(Api):
    """Recognises and reads requests for chat completions."""

    reading = ChatReading

    def accepts(self, body: Data) -> bool:
        return any("role" in message for message in objects(body.get("messages")))

    def model(self, body: Data, path: str) -> str | None:
        if named := super().model(body, path):
            return named
        deployment = re.search(r"/deployments/([^/]+)", path)
        return deployment[1] if deployment else None

    def messages(self, body: Data) -> list[Said]:
        return [*map(said_in, objects(body.get("messages")))]

    def server_state(self, body: Data, path: str) -> str:
        for tool in objects(body.get("tools")):
            if tool.get("type", "function") not in ("function", "custom"):
                return _HOSTED
        for name in _SEARCH_FIELDS:
            if body.get(name) not in (None, []):
                return _HOSTED
        if _SEARCH_MODELS.search(text_of(body.get("model"))):
            return _HOSTED
        return "a stored prompt" if body.get("prompt_id") or body.get("preset") else ""


def said_in(message: Data) -> Said:
    role = as_text(message.get("role") or message.get("type") or "")
    calls = [*map(_tool_call, _calls_in(message))]
    content, answers = readable(message.get("content")), text_of(message.get("tool_call_id"))
    return Said(_ROLES.get(role, role), content, calls, answers)


def _calls_in(message: Data) -> list[Data]:
    return objects(message.get("tool_calls")) or objects([message.get("function_call")])


def _tool_call(call: Data) -> ToolCall:
    inner = part(call, "function") or part(call, "custom") or call
    arguments = inner.get("arguments") or inner.get("input") or inner.get("args") or ""
    return ToolCall(text_of(inner.get("name")), arguments, text_of(call.get("id")))
