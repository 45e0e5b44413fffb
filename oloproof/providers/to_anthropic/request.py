"""A whole request. A field that only tunes an answer is dropped; one that shapes it is refused."""

from hashlib import sha256
from typing import Any

from oloproof.apis.shapes import Data
from oloproof.core.values import as_text, brief, equal, is_number
from oloproof.providers.schemas import for_anthropic
from oloproof.providers.to_anthropic.conversation import conversation
from oloproof.providers.to_anthropic.fields import (
    Dropped,
    an_object,
    function_of,
    given,
    items,
    no_counterpart,
    text,
)

MAX_TOKENS = 4096  # The API needs a cap, and thinking uses it up.

_TRANSLATED = (
    *("model", "messages", "stream", "stream_options", "user", "safety_identifier", "stop"),
    *("temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort"),
    *("response_format", "tools", "tool_choice", "parallel_tool_calls"),
)
_DROPPED = (
    *("seed", "presence_penalty", "frequency_penalty", "logit_bias", "prediction", "verbosity"),
    *("store", "metadata", "service_tier"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
)
# With these values, a field asks for nothing.
_IDLE = {
    "n": 1,
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "top_p": 1,
    "top_logprobs": 0,
    "logprobs": False,
    "store": False,
    "modalities": ["text"],
}
_CHOICES = {"auto": "auto", "none": "none", "required": "any"}
_AT_THE_TOP = ("anyOf", "oneOf", "allOf")  # A tool's schema may not start with one of these.
_ONLY_JSON = "Reply with one JSON object, with no code fence and no other text."


def to_anthropic(body: Data, model: str, dropped: Dropped) -> Data:
    asked = given({k: v for k, v in body.items() if k not in _IDLE or not equal(v, _IDLE[k])})
    if unknown := [name[:80] for name in asked if name not in (*_TRANSLATED, *_DROPPED)]:
        raise no_counterpart(", ".join(unknown[:10]))
    dropped.update(name for name in asked if name in _DROPPED)
    system, messages = conversation(asked.get("messages", []), dropped)
    output, instruction = _format(asked.get("response_format", {"type": "text"}))
    if instruction:
        system.append({"type": "text", "text": instruction})
        dropped.add("response_format")
    if "reasoning_effort" in asked:
        output["effort"] = effort_of(asked["reasoning_effort"])
    tools, choice = _allowed(tools_of(asked, dropped), asked.get("tool_choice", "auto"))
    user = asked.get("safety_identifier") or asked.get("user")
    translated = {
        "model": model,
        "max_tokens": asked.get("max_completion_tokens", asked.get("max_tokens", MAX_TOKENS)),
        "system": system,
        "messages": messages,
        "stream": asked.get("stream"),
        **_sampling(asked, dropped),
        "stop_sequences": _stops(asked.get("stop", []), dropped),
        # Anthropic refuses an id that looks like an email address.
        "metadata": {"user_id": sha256(as_text(user).encode(errors="replace")).hexdigest()}
        if user
        else None,
        "tools": tools,
        "tool_choice": tool_choice(choice, asked.get("parallel_tool_calls")) if tools else None,
        "output_config": output or None,
    }
    return given(translated)


def effort_of(effort: Any) -> Any:
    return "low" if effort in ("none", "minimal") else effort


def tools_of(asked: Data, dropped: Dropped) -> list[Data]:
    return [_tool(*each, dropped) for each in items(asked, "tools", "")]


def tool_choice(chosen: Any, is_parallel: Any) -> Data:
    if isinstance(chosen, dict):
        name = text(function_of(chosen, "tool_choice."), "name", "tool_choice.function.")
        choice: Data = {"type": "tool", "name": name}
    elif isinstance(chosen, str) and chosen in _CHOICES:
        choice = {"type": _CHOICES[chosen]}
    else:
        raise no_counterpart(f"tool_choice {brief(chosen)}")
    if is_parallel is False and chosen != "none":
        choice["disable_parallel_tool_use"] = True
    return choice


def _allowed(tools: list[Data], choice: Any) -> tuple[list[Data], Any]:
    if not isinstance(choice, dict) or choice.get("type") != "allowed_tools":
        return tools, choice
    allowed = an_object(choice, "allowed_tools", "tool_choice.")
    named = items(allowed, "tools", "tool_choice.allowed_tools.")
    names = [function_of(*each).get("name") for each in named]
    return [tool for tool in tools if tool["name"] in names], allowed.get("mode", "auto")


def _sampling(asked: Data, dropped: Dropped) -> Data:
    """Anthropic takes one of the two, and a temperature only up to 1."""
    if (temperature := asked.get("temperature")) is None:
        return {"top_p": asked.get("top_p")}
    if "top_p" in asked:
        dropped.add("top_p")
    if is_number(temperature) and temperature > 1:
        dropped.add("temperature above 1")
        temperature = 1
    return {"temperature": temperature}


def _stops(stop: Any, dropped: Dropped) -> list[Any]:
    stops = stop if isinstance(stop, list) else [stop]
    kept = [each for each in stops if as_text(each).strip()]
    if kept != stops:
        dropped.add("stop of only white space")
    return kept


def _tool(tool: Data, at: str, dropped: Dropped) -> Data:
    function = function_of(tool, at)
    written = (
        an_object(function, "parameters", f"{at}function.")
        if function.get("parameters")
        else {"properties": {}}
    )
    schema = {"type": "object"} | {k: v for k, v in written.items() if k not in _AT_THE_TOP}
    if any(key in written for key in _AT_THE_TOP):
        dropped.add("tools.parameters.anyOf")
    enforced = for_anthropic(schema) if function.get("strict") else None
    if function.get("strict") and enforced is None:
        dropped.add("tools.strict")
    translated = {
        "name": text(function, "name", f"{at}function."),
        "description": function.get("description"),
        "strict": True if enforced else None,
        "input_schema": enforced or schema,
    }
    return given(translated)


def _format(asked: Any) -> tuple[Data, str]:
    """The `output_config`, and an instruction for a format that Anthropic cannot enforce."""
    kind = asked.get("type") if isinstance(asked, dict) else asked
    if kind in ("text", "json_object"):
        return {}, _ONLY_JSON if kind == "json_object" else ""
    if kind != "json_schema" or not isinstance(asked, dict):
        raise no_counterpart(f"response_format {brief(kind)}")
    named = an_object(asked, "json_schema", "response_format.")
    schema = an_object(named, "schema", "response_format.json_schema.")
    if (enforced := for_anthropic(schema)) is None:
        return {}, f"{_ONLY_JSON} It must fit this JSON Schema: {as_text(schema)}"
    return {"format": {"type": "json_schema", "schema": enforced}}, ""
