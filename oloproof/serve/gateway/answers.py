"""A request and its reply, as the gateway's judge sees them."""

from typing import Any

from oloproof.apis.shapes import Reading, objects, readable
from oloproof.providers.replies import without_thinking


def output_of(reading: Reading) -> Any:
    """The reply as the judge sees it."""
    text = without_thinking(reading.text)
    calls = [{"name": call.name, "arguments": call.arguments} for call in reading.calls.values()]
    return {"content": text, "tool_calls": calls} if calls else text


def says_something(chunk: dict[str, Any]) -> bool:
    return any(
        choice.get("finish_reason")
        or any(
            value
            for delta in objects([choice.get("delta")])
            for name, value in delta.items()
            if name != "role"
        )
        for choice in objects(chunk.get("choices"))
    )


def question(body: dict[str, Any]) -> Any:
    """The request as the judge sees it. A picture or a sound is only named."""
    messages = [
        each | {"content": readable(each["content"])}
        if isinstance(each.get("content"), list)
        else each
        for each in body["messages"]
    ]
    return {"messages": messages, "tools": body["tools"]} if body.get("tools") else messages
