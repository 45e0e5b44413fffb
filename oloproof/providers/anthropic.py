"""Anthropic's Messages API."""

from typing import Any

from oloproof.apis.anthropic import MessagesReading
from oloproof.apis.shapes import Data
from oloproof.providers.schemas import for_anthropic
from oloproof.providers.to_anthropic.conversation import conversation
from oloproof.providers.to_anthropic.request import MAX_TOKENS, effort_of, tool_choice, tools_of
from oloproof.providers.wire import Message, Prompt, Sampling, with_params

_VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"
_SAMPLING = ("temperature", "top_p", "top_k")


class Anthropic:
    """Sends prompts to Anthropic."""

    base_url = "https://api.anthropic.com"
    key_variable = "ANTHROPIC_API_KEY"
    most_at_once = None

    def url(self, base: str, route: str = "") -> str:
        return f"{base.removesuffix('/messages').removesuffix('/v1')}/v1/{route or 'messages'}"

    def headers(self, key: str | None, body: Data) -> dict[str, str]:
        version = _VERSION_WITH_SAMPLING if any(name in body for name in _SAMPLING) else _VERSION
        return {"anthropic-version": version, "x-api-key": key or ""}

    def enforces(self, schema: Any) -> bool:
        return for_anthropic(schema) is not None

    def body(self, sampling: Sampling, prompt: Prompt) -> Data:
        """The request's body.

        Raises Untranslatable. OpenAI's spellings of the usual `params` are translated.
        """
        system: Any = prompt.system
        plain = [each for each in prompt.messages if isinstance(each, Message)]
        # The API refuses a message with no text.
        messages = [
            {"role": role, "content": text if text.strip() else "(empty)"} for role, text in plain
        ]
        if len(plain) < len(prompt.messages):
            system, messages = conversation(prompt.as_openai(), set())
        params, output = dict(sampling.params), {}
        if prompt.schema is not None:
            output["format"] = {"type": "json_schema", "schema": for_anthropic(prompt.schema)}
        if effort := params.pop("reasoning_effort", None):
            output["effort"] = effort_of(effort)
        if stop := params.pop("stop", None):
            params["stop_sequences"] = stop if isinstance(stop, list) else [stop]
        is_parallel = params.pop("parallel_tool_calls", None)
        choice = params.get("tool_choice", "auto" if is_parallel is False else None)
        if isinstance(choice, str) or (isinstance(choice, dict) and "function" in choice):
            params["tool_choice"] = tool_choice(choice, is_parallel)
        body = {
            "model": sampling.model,
            "max_tokens": sampling.max_tokens or MAX_TOKENS,
            "system": system or None,
            "messages": messages,
            "temperature": sampling.temperature,
            "tools": tools_of({"tools": [*prompt.tools]}, set()) or None,
            "output_config": output or None,
        }
        return with_params(body, params)

    def reading(self) -> MessagesReading:
        return MessagesReading()
