"""What Anthropic's Messages API refuses, as its docs and its SDK describe that."""

import re

from tests.support.server import Status, completion

_FIELDS = {
    *("model", "max_tokens", "system", "messages", "stream", "temperature", "top_p", "top_k"),
    *("stop_sequences", "metadata", "tools", "tool_choice", "output_config", "thinking"),
}


def strictly(text="ok"):
    """Answers with `text`, or with a 400. A model called `newest` takes no temperature."""

    def respond(seen):
        if complaint := next(_complaints(seen.body), None):
            error = {"type": "invalid_request_error", "message": complaint}
            return Status(400, {"type": "error", "error": error})
        return completion(seen, text)

    return respond


def _complaints(body):
    yield from (f"{name}: Extra inputs are not permitted" for name in body.keys() - _FIELDS)
    if "temperature" in body and body["model"] == "newest":
        yield "`temperature` is deprecated for this model."
    if {"temperature", "top_p"} <= body.keys():
        yield "`temperature` and `top_p` cannot both be specified for this model."
    if body.get("temperature", 0) > 1:
        yield "temperature: range: 0..1"
    if "@" in body.get("metadata", {}).get("user_id", ""):
        yield "metadata.user_id: user_id appears to contain an email address."
    yield from _of_schema(body.get("output_config", {}).get("format", {}).get("schema"))
    yield from _of_messages(body["messages"])


def _of_schema(node):
    if isinstance(node, dict):
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            yield "output_config.format.schema: 'additionalProperties' must be set to false"
        if "minimum" in node:
            yield "output_config.format.schema: property 'minimum' is not supported"
        for each in node.values():
            yield from _of_schema(each)


def _of_messages(messages):
    used, awaited = [], set()
    for message in messages:
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        if message.keys() != {"role", "content"} or message["role"] not in ("user", "assistant"):
            yield "messages: Extra inputs are not permitted"
        if not blocks or any(b["type"] == "text" and not b["text"].strip() for b in blocks):
            yield "messages: text content blocks must be non-empty"
        if {b["tool_use_id"] for b in blocks if b["type"] == "tool_result"} != awaited:
            yield "messages: each `tool_use` must have a `tool_result` in the next message"
        calls = [block for block in blocks if block["type"] == "tool_use"]
        if not all(re.fullmatch(r"[\w-]+", c["id"]) and type(c["input"]) is dict for c in calls):
            yield "messages: tool_use.id must match '^[a-zA-Z0-9_-]+$', and input be a dictionary"
        used += [call["id"] for call in calls]
        awaited = {call["id"] for call in calls}
    if len(used) != len(set(used)):
        yield "messages: `tool_use` ids must be unique"
