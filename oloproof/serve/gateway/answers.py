"""What a completion said and used, gathered from a whole reply or from its chunks."""

from typing import Any

from oloproof.core.values import as_text, lookup
from oloproof.providers.replies import without_thinking
from oloproof.providers.wire import text_of, tokens


class Transcript:
    """Of the first choice. It is lenient, since a reply is passed on whatever its shape."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._calls: dict[str, dict[str, str]] = {}
        self.tokens: tuple[int | None, int | None] = (None, None)
        self.finished = False

    def add(self, data: dict[str, Any]) -> None:
        if usage := data.get("usage"):
            self.tokens = tokens(usage, "prompt_tokens"), tokens(usage, "completion_tokens")
        for choice in _objects(data.get("choices")):
            self.finished = self.finished or bool(choice.get("finish_reason"))
            said = choice.get("delta") or choice.get("message")
            if choice.get("index") or not isinstance(said, dict):
                continue
            self._text.append(text_of(said.get("content") or said.get("refusal")))
            for position, call in enumerate(_objects(said.get("tool_calls"))):
                index = as_text(call.get("index", position))
                gathered = self._calls.setdefault(index, {"name": "", "arguments": ""})
                for part in gathered:
                    gathered[part] += text_of(lookup(call, ("function", part)))

    def output(self) -> Any:
        """As the judge sees it."""
        text = without_thinking("".join(self._text))
        return {"content": text, "tool_calls": [*self._calls.values()]} if self._calls else text


def says_something(chunk: dict[str, Any]) -> bool:
    return any(
        choice.get("finish_reason")
        or any(
            value
            for delta in _objects([choice.get("delta")])
            for name, value in delta.items()
            if name != "role"
        )
        for choice in _objects(chunk.get("choices"))
    )


def question(body: dict[str, Any]) -> Any:
    """The request as the judge sees it. A picture or a sound is only named."""

    def readable(message: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(parts := message.get("content"), list):
            return message
        texts = [text_of(p.get("text")) or f"[{as_text(p.get('type'))}]" for p in _objects(parts)]
        return message | {"content": "\n".join(texts)}

    messages = [*map(readable, body["messages"])]
    return {"messages": messages, "tools": body["tools"]} if body.get("tools") else messages


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
