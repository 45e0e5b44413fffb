"""An OpenAI-style request as one for Anthropic. What has no counterpart is refused by name."""

import re
from collections.abc import Collection
from typing import Any

from oloproof.core.values import brief, equal, is_number, parse_json
from oloproof.providers.anthropic import MAX_TOKENS
from oloproof.serve.messages import Refusal, invalid

Data = dict[str, Any]
_TRANSLATED = (
    *("model", "messages", "stream", "stream_options", "user", "stop", "temperature", "top_p"),
    *("max_tokens", "max_completion_tokens", "response_format"),
    *("tools", "tool_choice", "parallel_tool_calls"),
)
# With these values, a field asks for nothing.
_IDLE = {"n": 1, "presence_penalty": 0, "frequency_penalty": 0, "logprobs": False, "store": False}
_CHOICES = {"auto": "auto", "none": "none", "required": "any"}
_DATA_URL = re.compile(r"data:([\w/+.-]+);base64,")


def to_anthropic(body: Data, model: str) -> Data:
    asked = {k: v for k, v in body.items() if k not in _IDLE or not equal(v, _IDLE[k])}
    asked = _fields(asked, "", _TRANSLATED)
    if is_number(temperature := asked.get("temperature", 0)) and temperature > 1:
        raise _untranslatable("a temperature above 1")
    system, messages = _conversation(asked["messages"])
    stop = asked.get("stop")
    translated = {
        "model": model,
        "max_tokens": asked.get("max_completion_tokens", asked.get("max_tokens", MAX_TOKENS)),
        "system": system or None,
        "messages": messages,
        **{name: asked.get(name) for name in ("stream", "temperature", "top_p")},
        "stop_sequences": [stop] if isinstance(stop, str) else stop,
        "metadata": {"user_id": asked["user"]} if asked.get("user") else None,
        "tools": [_tool(*each) for each in _items(asked, "tools", "")] or None,
        "tool_choice": _tool_choice(asked) if asked.get("tools") else None,
        "output_config": _format(asked.get("response_format", {"type": "text"})),
    }
    return {name: value for name, value in translated.items() if value is not None}


def _conversation(given: list[Data]) -> tuple[list[Data], list[Data]]:
    """Neighbours of one role are joined, since the results of parallel calls must be one turn."""
    system: list[Data] = []
    messages: list[Data] = []
    for index, each in enumerate(given):
        at, role = f"messages[{index}].", each["role"]
        own = {"assistant": ["tool_calls"], "tool": ["tool_call_id", "name"]}.get(role, [])
        message = _fields(each, at, ["role", "content", *own])
        blocks = _content(message, at)
        if role in ("system", "developer"):
            system += blocks
            continue
        if role == "tool":
            call = _text(message, "tool_call_id", at)
            role, blocks = "user", [{"type": "tool_result", "tool_use_id": call, "content": blocks}]
        elif role not in ("user", "assistant"):
            raise _untranslatable(f"{at}role {brief(role)}")
        blocks += [_tool_use(*call) for call in _items(message, "tool_calls", at)]
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})
    return system, messages


def _content(message: Data, at: str) -> list[Data]:
    if isinstance(text := message.get("content", ""), str):
        blocks = [{"type": "text", "text": text}]
    else:
        blocks = [_part(*each) for each in _items(message, "content", at)]
    return [block for block in blocks if block.get("text", "an image").strip()]


def _part(part: Data, at: str) -> Data:
    if part.get("type") == "text":
        return {"type": "text", "text": _text(_fields(part, at, ("type", "text")), "text", at)}
    if part.get("type") != "image_url":
        raise _untranslatable(f"{at}type {brief(part.get('type'))}")
    url = _text(_object(part, "image_url", at), "url", f"{at}image_url.")
    if inline := _DATA_URL.match(url):
        source = {"type": "base64", "media_type": inline[1], "data": url[inline.end() :]}
        return {"type": "image", "source": source}
    return {"type": "image", "source": {"type": "url", "url": url}}


def _tool_use(call: Data, at: str) -> Data:
    function, inner = _function(call, at), f"{at}function."
    arguments = parse_json(_text(function, "arguments", inner) or "{}")
    if not isinstance(arguments, dict):
        raise invalid(f"{inner}arguments must hold a JSON object.")
    name = _text(function, "name", inner)
    return {"type": "tool_use", "id": _text(call, "id", at), "name": name, "input": arguments}


def _tool(tool: Data, at: str) -> Data:
    inner = f"{at}function."
    function = _fields(_function(tool, at), inner, ("name", "description", "parameters", "strict"))
    schema = function.pop("parameters", None) or {"type": "object", "properties": {}}
    return function | {"name": _text(function, "name", inner), "input_schema": schema}


def _tool_choice(asked: Data) -> Data:
    given = asked.get("tool_choice", "auto")
    if isinstance(given, dict):
        name = _text(_function(given, "tool_choice."), "name", "tool_choice.function.")
        choice: Data = {"type": "tool", "name": name}
    elif isinstance(given, str) and given in _CHOICES:
        choice = {"type": _CHOICES[given]}
    else:
        raise _untranslatable(f"tool_choice {brief(given)}")
    if asked.get("parallel_tool_calls") is False and given != "none":
        choice["disable_parallel_tool_use"] = True
    return choice


def _format(given: Any) -> Data | None:
    kind = given.get("type") if isinstance(given, dict) else given
    if kind == "text":
        return None
    if kind != "json_schema" or not isinstance(given, dict):
        raise _untranslatable(f"response_format {brief(kind)}")
    named = _object(given, "json_schema", "response_format.")
    schema = _object(named, "schema", "response_format.json_schema.")
    return {"format": {"type": "json_schema", "schema": schema}}


def _function(holder: Data, at: str) -> Data:
    if holder.get("type", "function") != "function":
        raise _untranslatable(f"{at}type {brief(holder['type'])}")
    return _object(holder, "function", at)


def _fields(data: Data, at: str, known: Collection[str]) -> Data:
    """Without those that are null or an empty list, as a reply that is sent back has many."""
    given = {name: value for name, value in data.items() if value is not None and value != []}
    if unknown := [f"{at}{name[:80]}" for name in given if name not in known]:
        raise _untranslatable(", ".join(unknown[:10]))
    return given


def _items(data: Data, name: str, at: str) -> list[tuple[Data, str]]:
    items = data.get(name, [])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise invalid(f"{at}{name} must be a list of objects.")
    return [(item, f"{at}{name}[{index}].") for index, item in enumerate(items)]


def _object(data: Data, name: str, at: str) -> Data:
    if not isinstance(value := data.get(name), dict):
        raise invalid(f"{at}{name} must be an object.")
    return value


def _text(data: Data, name: str, at: str) -> str:
    if not isinstance(value := data.get(name), str):
        raise invalid(f"{at}{name} must be text.")
    return value


def _untranslatable(what: str) -> Refusal:
    message = (
        f"Anthropic's API has no counterpart for {what}. Leave it out, or use another provider."
    )
    return Refusal(400, "untranslatable", message)
